//! What the thread that `gputrack attach` has started does, once it has loaded the shim.

use crate::record::ledger::ledger_file;
use crate::record::{self, holders};
use crate::sys::{guarded, on_side_stack};
use crate::{elf, notes, python, settings};
use gputrack_ledger::files::ATTACHED_SHIM;
use gputrack_report::Warning;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const NOT_SEEN: &str = "gputrack was attached to a running process. It did not see what was made \
    before, and does not see calls through pointers that were fetched before, as those of a static \
    CUDA runtime are";

/// The command takes the file's going for the sign that this is done. Python may end the thread
/// while it waits for the GIL.
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C-unwind" fn gputrack_attach() {
    static HAS_COME: AtomicBool = AtomicBool::new(false);
    let Some(settings) = settings::get().filter(|_| elf::is_attached()) else { return };
    if !HAS_COME.swap(true, Relaxed)
        && guarded(|| on_side_stack(record::begin_without_call)?).is_some()
    {
        python::pause_from_outside(holders::take_census);
    }
    guarded(|| {
        on_side_stack(|| {
            let _ = std::fs::remove_file(settings.folder.join(ATTACHED_SHIM));
            ledger_file::remove(&ledger_file::names().unwrap_or_default(), settings);
        })
    });
}

/// Before anything is recorded.
pub fn warn() {
    notes::add(Warning::CALLS_NOT_SEEN, NOT_SEEN);
}
