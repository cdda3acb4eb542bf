//! The ledger's rows: one for each API that is called, each that starts threads, each library loaded.

use super::ledger::{self, Ledger};
use super::{STATE, ledger_file};
use crate::arch::THUNKS;
use crate::bind::bindings::Binding;
use crate::bind::files::File;
use crate::sys::{Lock, aside};
use gputrack_core::api::base_name;
use gputrack_core::ledger::records::{KINDS, Row, Symbol, code_of};
use gputrack_core::report::Kind;
use gputrack_core::text::frames::library_name;
use std::sync::atomic::{AtomicU16, Ordering};

#[derive(bytemuck::Zeroable)]
pub struct Rows {
    /// Each binding's row, plus 1.
    of_binding: [AtomicU16; THUNKS],
    keys: Lock<Vec<Key>>,
}

#[derive(Clone)]
struct Key {
    name: String,
    family: &'static str,
    kind: Kind,
    file: Option<&'static File>,
}

/// None until the function's first call.
#[inline(always)]
pub fn known(binding: &Binding) -> Option<u16> {
    STATE.rows.of_binding[binding.index() % THUNKS].load(Ordering::Acquire).checked_sub(1)
}

#[inline(always)]
pub fn of(binding: &Binding) -> Option<u16> {
    known(binding).or_else(|| {
        let row = aside(|| add_api(binding))??;
        STATE.rows.of_binding[binding.index()].store(row + 1, Ordering::Release);
        Some(row)
    })
}

fn add_api(binding: &Binding) -> Option<u16> {
    let function = binding.function();
    let (name, family) = (base_name(function.name()).to_owned(), function.family?.name);
    let mut keys = STATE.rows.keys.lock()?;
    let ledger = ledger_file::create_once()?;
    let row = find_or_add(
        ledger,
        &mut keys,
        Key { name, family, kind: Kind::Call, file: function.file },
    )?;
    ledger.push(&[Symbol { row: row.into(), name: ledger.text(function.name()) }], 0);
    Some(row)
}

pub fn for_threads_of(row: u16) -> Option<u16> {
    let mut keys = STATE.rows.keys.lock()?;
    let key = Key { kind: Kind::Thread, ..keys.get(usize::from(row))?.clone() };
    find_or_add(ledger::current()?, &mut keys, key)
}

/// The row of a library whose constructors are about to run.
pub fn count_load(file: &'static File) -> Option<u16> {
    let name = library_name(&file.path).to_owned();
    let mut keys = STATE.rows.keys.lock()?;
    let ledger = ledger::current().or_else(ledger::create_in_memory)?;
    let row = find_or_add(
        ledger,
        &mut keys,
        Key { name, family: file.family?.name, kind: Kind::Load, file: Some(file) },
    )?;
    ledger.count_load(row);
    Some(row)
}

fn find_or_add(ledger: Ledger, keys: &mut Vec<Key>, key: Key) -> Option<u16> {
    let same =
        |known: &Key| (known.kind, known.family, &known.name) == (key.kind, key.family, &key.name);
    let index = keys.iter().position(same).or_else(|| {
        let row = Row {
            name: ledger.text(&key.name),
            family: ledger.text(key.family),
            kind: code_of(&KINDS, key.kind).into(),
            module: key.file.map_or(0, |file| file.index as u32 + 1),
        };
        ledger.push(&[row], 0).or_else(ledger::full)?;
        keys.push(key);
        Some(keys.len() - 1)
    });
    index.map(|index| index as u16)
}
