//! The ledger's rows: one for each API that is called, each that starts threads, each library loaded.

use super::{first_time, ledger, ledger_file};
use crate::arch::Hook;
use crate::bind::bindings::Binding;
use crate::bind::files::File;
use crate::sys::{Lock, PerProcess, on_side_stack, status};
use gputrack_core::api::base_name;
use gputrack_core::internal::{OUTSIDE, RowId, TENSORS};
use gputrack_core::ledger::records::{KINDS, Row, Symbol, code_of};
use gputrack_core::report::Kind;
use gputrack_core::text::frames::library_name;
use std::sync::atomic::{AtomicU16, Ordering};

#[derive(bytemuck::Zeroable)]
pub struct Rows {
    /// The two that are no GPU library's, each plus 1.
    outside: AtomicU16,
    tensors: AtomicU16,
    keys: Lock<Vec<Key>>,
}

pub static ROWS: PerProcess<Rows> = PerProcess::new();

#[derive(Clone)]
struct Key {
    name: String,
    family: &'static str,
    kind: Kind,
    file: Option<&'static File>,
}

/// None until the function's first call.
#[inline(always)]
pub fn known(hook: &Hook) -> Option<RowId> {
    let is_known = hook.stamp.load(Ordering::Acquire) == status::stamp();
    is_known.then(|| RowId(hook.row.load(Ordering::Relaxed)))
}

#[inline(always)]
pub fn of(binding: &Binding) -> Option<RowId> {
    known(&binding.hook).or_else(|| {
        let row = on_side_stack(|| add_api(binding))??;
        binding.hook.row.store(row.0, Ordering::Relaxed);
        binding.hook.stamp.store(status::stamp(), Ordering::Release);
        Some(row)
    })
}

fn add_api(binding: &Binding) -> Option<RowId> {
    let function = binding.function();
    let (name, family) = (base_name(function.name()).to_owned(), function.family?.name);
    let mut keys = ROWS.keys.lock()?;
    ledger_file::create_once()?;
    if outside().is_none() {
        // Like a worker's, it is timed by all GPU calls.
        add_own(&mut keys, &ROWS.outside, OUTSIDE, OUTSIDE, Kind::Thread)?;
    }
    let row = find_or_add(&mut keys, Key { name, family, kind: Kind::Call, file: function.file })?;
    first_time::add_row(row, base_name(function.name()));
    ledger::push(&[Symbol { row: row.0.into(), name: ledger::text(function.name()) }]);
    Some(row)
}

#[inline(always)]
fn read(row: &AtomicU16) -> Option<RowId> {
    row.load(Ordering::Acquire).checked_sub(1).map(RowId)
}

fn add_own(
    keys: &mut Vec<Key>,
    place: &AtomicU16,
    name: &str,
    family: &'static str,
    kind: Kind,
) -> Option<RowId> {
    let row = find_or_add(keys, Key { name: name.to_owned(), family, kind, file: None })?;
    place.store(row.0 + 1, Ordering::Release);
    Some(row)
}

/// The row of what is kept outside GPU calls. None before the first of those.
#[inline(always)]
pub fn outside() -> Option<RowId> {
    read(&ROWS.outside)
}

/// The row of PyTorch's tensors.
#[inline(always)]
pub fn tensors() -> Option<RowId> {
    let add =
        || add_own(&mut *ROWS.keys.lock()?, &ROWS.tensors, "torch.Tensor", TENSORS, Kind::Call);
    read(&ROWS.tensors).or_else(|| on_side_stack(add)?)
}

/// All the others.
pub fn of_libraries() -> impl Iterator<Item = RowId> {
    let own = [outside(), read(&ROWS.tensors)];
    (0..ledger::rows() as u16).map(RowId).filter(move |&row| !own.contains(&Some(row)))
}

pub fn for_threads_of(row: RowId) -> Option<RowId> {
    let mut keys = ROWS.keys.lock()?;
    let key = Key { kind: Kind::Thread, ..keys.get(row.index())?.clone() };
    find_or_add(&mut keys, key)
}

/// The row of a library whose constructors are about to run.
pub fn count_load(file: &'static File) -> Option<RowId> {
    let name = library_name(&file.path).to_owned();
    let mut keys = ROWS.keys.lock()?;
    ledger::create()?;
    let row = find_or_add(
        &mut keys,
        Key { name, family: file.family?.name, kind: Kind::Load, file: Some(file) },
    )?;
    ledger::count_load(row);
    Some(row)
}

fn find_or_add(keys: &mut Vec<Key>, key: Key) -> Option<RowId> {
    let same =
        |known: &Key| (known.kind, known.family, &known.name) == (key.kind, key.family, &key.name);
    let index = keys.iter().position(same).or_else(|| {
        let row = Row {
            name: ledger::text(&key.name),
            family: ledger::text(key.family),
            kind: code_of(&KINDS, key.kind).into(),
            module: key.file.map_or(0, |file| file.index as u32 + 1),
        };
        ledger::push(&[row])?;
        keys.push(key);
        Some(keys.len() - 1)
    });
    index.map(|index| RowId(index as u16))
}
