//! The ledger's warnings, and its list of loaded files.

use super::tables::{self, push, text};
use crate::bind::files;
use crate::notes;
use crate::sys::{Lock, PerProcess};
use gputrack_ledger::{Module, Note};
use gputrack_report::Warning;

/// The messages that are in the ledger. The lock also keeps the files in their order.
pub static NOTED: PerProcess<Lock<Vec<String>>> = PerProcess::new();

/// Makes the ledger in private memory, unless there is one.
pub fn create() -> Option<()> {
    if !tables::exists() {
        tables::create()?;
        super::calls::add_shared_shard()?;
        add_new_files();
        notes::all().for_each(note_warning);
    }
    Some(())
}

pub fn note_warning(warning: &Warning) {
    note(&warning.code, &warning.message);
}

pub fn note(code: &str, message: &str) {
    let Some(mut noted) = NOTED.lock().filter(|_| tables::exists()) else { return };
    if !noted.iter().any(|known| known == message) {
        noted.push(message.to_owned());
        push(&[Note { code: text(code), message: text(message) }]);
    }
}

pub fn add_new_files() {
    let Some(_in_order) = NOTED.lock().filter(|_| tables::exists()) else { return };
    for file in files::all().skip(tables::used::<Module>()) {
        let family = file.family.map_or("", |family| family.name);
        let [opened_as, path, build_id, family] =
            [&*file.opened_as, &file.path, &file.build_id, family].map(text);
        push(&[Module { opened_as, path, build_id, family, flags: file.flags }]);
    }
}
