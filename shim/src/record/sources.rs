//! The ledger's sources: one for each API that is called, each that starts threads, each library
//! loaded, each pool, and the heap between calls.

use super::calls::first_time;
use super::ledger::ledger_file;
use super::{ledger, standby};
use crate::arch::Hook;
use crate::bind::bindings::Binding;
use crate::bind::files::File;
use crate::sys::{Lock, PerProcess, on_side_stack, status, usage};
use gputrack_apis::pools::POOLS;
use gputrack_apis::{base_name, habits};
use gputrack_ledger::{HEAP, SourceId};
use gputrack_ledger::{KINDS, Source, Symbol, code_of};
use gputrack_report::Kind;
use gputrack_report::names::library_name;
use std::sync::atomic::{AtomicU16, Ordering};

#[derive(bytemuck::Zeroable)]
pub struct Sources {
    /// Those that are no GPU library's, each plus 1.
    outside: AtomicU16,
    pools: [AtomicU16; POOLS.len()],
    keys: Lock<Vec<Key>>,
}

pub static SOURCES: PerProcess<Sources> = PerProcess::new();

#[derive(Clone)]
struct Key {
    name: String,
    family: &'static str,
    kind: Kind,
    file: Option<&'static File>,
}

/// None until the function's first call.
#[inline(always)]
pub fn known(hook: &Hook) -> Option<SourceId> {
    let is_known = hook.stamp.load(Ordering::Acquire) == status::stamp();
    is_known.then(|| SourceId(hook.source.load(Ordering::Relaxed)))
}

#[inline(always)]
pub fn of(binding: &Binding) -> Option<SourceId> {
    known(&binding.hook).or_else(|| {
        let source = on_side_stack(|| add_api(binding))??;
        binding.hook.source.store(source.0, Ordering::Relaxed);
        binding.hook.stamp.store(status::stamp(), Ordering::Release);
        Some(source)
    })
}

fn add_api(binding: &Binding) -> Option<SourceId> {
    let function = binding.function();
    let (name, family) = (base_name(function.name()).to_owned(), function.family?.name);
    let mut keys = SOURCES.keys.lock()?;
    begin(&mut keys)?;
    let source =
        find_or_add(&mut keys, Key { name, family, kind: Kind::Call, file: function.file })?;
    first_time::add_source(source, base_name(function.name()));
    ledger::set_purpose(source, habits::purpose(base_name(function.name())));
    ledger::push(&[Symbol { source: source.0.into(), name: ledger::text(function.name()) }]);
    Some(source)
}

fn begin(keys: &mut Vec<Key>) -> Option<SourceId> {
    ledger_file::create_once()?;
    outside().or_else(|| {
        add_own(keys, &SOURCES.outside, HEAP, HEAP, Kind::Heap).inspect(|_| _ = standby::begin())
    })
}

/// For a process whose first GPU call is long past, and whose later ones may not be seen.
pub fn begin_without_call() -> Option<SourceId> {
    begin(&mut *crate::bind::landmarks().and_then(|_| SOURCES.keys.lock())?)
}

/// For a process that has a GPU library, and is about to lose the right to open files.
pub fn open_files_early() -> Option<()> {
    let _keys = crate::bind::landmarks().and_then(|_| SOURCES.keys.lock())?;
    // Asking opens the files that later questions use.
    let _ = (usage::now(), usage::descriptors());
    ledger_file::create_once()
}

#[inline(always)]
fn read(source: &AtomicU16) -> Option<SourceId> {
    source.load(Ordering::Acquire).checked_sub(1).map(SourceId)
}

fn add_own(
    keys: &mut Vec<Key>,
    place: &AtomicU16,
    name: &str,
    family: &'static str,
    kind: Kind,
) -> Option<SourceId> {
    let source = find_or_add(keys, Key { name: name.to_owned(), family, kind, file: None })?;
    place.store(source.0 + 1, Ordering::Release);
    Some(source)
}

/// The source of what is kept outside GPU calls. None before the first of those.
#[inline(always)]
pub fn outside() -> Option<SourceId> {
    read(&SOURCES.outside)
}

/// The source of the blocks of the pool at this place in [`POOLS`].
#[inline(always)]
pub fn of_pool(pool: usize) -> Option<SourceId> {
    let (source, blocks) = (&SOURCES.pools[pool], &POOLS[pool].blocks);
    let add =
        || add_own(&mut *SOURCES.keys.lock()?, source, blocks.api, blocks.library, Kind::Pool);
    read(source).or_else(|| on_side_stack(add)?)
}

/// The pools that have handed out a block, with their places.
pub fn of_pools() -> impl Iterator<Item = (usize, SourceId)> {
    SOURCES.pools.iter().enumerate().filter_map(|(pool, source)| Some((pool, read(source)?)))
}

/// All the others.
pub fn of_libraries() -> impl Iterator<Item = SourceId> {
    let own: Vec<SourceId> = of_pools().map(|pool| pool.1).chain(outside()).collect();
    (0..ledger::sources() as u16).map(SourceId).filter(move |source| !own.contains(source))
}

pub fn for_threads_of(source: SourceId) -> Option<SourceId> {
    let mut keys = SOURCES.keys.lock()?;
    let key = Key { kind: Kind::Thread, ..keys.get(source.index())?.clone() };
    find_or_add(&mut keys, key)
}

/// The source of a library whose constructors are about to run.
pub fn count_load(file: &'static File) -> Option<SourceId> {
    let name = library_name(&file.path).to_owned();
    let mut keys = SOURCES.keys.lock()?;
    ledger::create()?;
    let source = find_or_add(
        &mut keys,
        Key { name, family: file.family?.name, kind: Kind::Load, file: Some(file) },
    )?;
    ledger::count_load(source);
    Some(source)
}

fn find_or_add(keys: &mut Vec<Key>, key: Key) -> Option<SourceId> {
    let same =
        |known: &Key| (known.kind, known.family, &known.name) == (key.kind, key.family, &key.name);
    let index = keys.iter().position(same).or_else(|| {
        let source = Source {
            name: ledger::text(&key.name),
            family: ledger::text(key.family),
            kind: code_of(&KINDS, key.kind).into(),
            module: key.file.map_or(0, |file| file.index as u32 + 1),
        };
        ledger::push(&[source])?;
        keys.push(key);
        Some(keys.len() - 1)
    });
    index.map(|index| SourceId(index as u16))
}
