//! Follows the blocks that frameworks' pools hand out, and adds each to the line that asked for it.
//!
//! A pool needs an entry in [`POOLS`], and a hook that calls [`changed`]. If it does not tell its totals,
//! the hook calls [`segments`] in its place.

pub mod callers;
pub mod pinned;
pub mod runs;
pub mod segments;
pub mod training;

use self::runs::{Dispatch, Serials, Start};
use self::training::TRAINING;
use super::calls::thread::Thread;
use super::calls::threads;
use super::live_sets::peaks;
use super::sites::allocation::Allocation;
use super::sites::call_path::{Path, hash, stack_outside_calls};
use super::sites::{Deallocator, SourceWriter, What, unrecorded};
use super::{ledger, sources, standby, timeline};
use crate::arch::Registers;
use crate::python::Position;
use crate::sys::{Lock, PerProcess, status};
use crate::{python, regions, unwind};
use gputrack_apis::handles::Actor;
use gputrack_apis::pools::POOLS;
use gputrack_ledger::{Event, Site};
use gputrack_report::Resource;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::Ordering::Relaxed;

const BLOCK: What = What {
    holder: Actor::Application,
    flags: Site::BETWEEN_CALLS | Site::COUNTS_RUNS,
    ..What::of(Resource::Device)
};

#[derive(Clone, Copy)]
struct Block {
    allocation: Allocation,
    device: u32,
    has_line: bool,
    is_from_backward_pass: bool,
}

#[derive(Default)]
pub struct Blocks {
    /// By inverted address, so that the search for pointers finds none here.
    allocations: FxHashMap<usize, Block>,
    lines: FxHashSet<u64>,
    callers: callers::Callers,
}

pub(crate) static BLOCKS: PerProcess<[Lock<Blocks>; POOLS.len()]> = PerProcess::new();

impl Blocks {
    /// Whether it is new.
    fn note_line(&mut self, line: u64) -> bool {
        self.lines.try_reserve(1).is_ok() && self.lines.insert(line)
    }
}

/// Visits each block that is in use, by what its pool's hook calls it.
pub fn each_block(mut visit: impl FnMut(usize, Allocation)) {
    for blocks in BLOCKS.iter().filter_map(Lock::lock) {
        blocks.allocations.iter().for_each(|(id, block)| visit(!id, block.allocation));
    }
}

/// The free pieces between a pool's blocks, where its hook knows those by their addresses.
pub fn gaps(pool: usize, device: u32) -> Option<segments::Gaps> {
    let block = |(id, block): (&usize, &Block)| (!id, block.allocation);
    let blocks = BLOCKS[pool].lock()?.allocations.iter().map(block).collect();
    segments::gaps(device, blocks)
}

/// What a pool says as it hands out a block, or takes one back.
pub struct Change {
    /// Its place in [`POOLS`].
    pub pool: usize,
    pub block: usize,
    /// Negative for one that it takes back.
    pub size: isize,
    pub device: u32,
    /// Of the whole device, afterwards.
    pub in_use: u64,
    pub reserved: u64,
}

#[unsafe(link_section = ".text.hot")]
pub fn changed(change: Change, caller: Registers) -> Option<()> {
    let Change { pool, block, size, device, in_use, reserved } = change;
    keep_up()?;
    timeline::of_pool(pool, device).in_use.store(in_use, Relaxed);
    timeline::of_pool(pool, device).reserved.store(reserved, Relaxed);
    let gone = match u64::try_from(size) {
        Ok(size) => insert(Request { pool, size, device }, block, caller),
        Err(_) => remove(pool, block),
    };
    gone?.free(pool)
}

/// A block that a pool hands out.
#[derive(Clone, Copy)]
struct Request {
    pool: usize,
    size: u64,
    device: u32,
}

/// It comes before any level changes. None before the first GPU call.
#[inline(never)]
#[unsafe(link_section = ".text.hot")]
fn keep_up() -> Option<()> {
    sources::outside()?;
    timeline::notice_shutdown();
    timeline::keep_up(timeline::During::OtherWork);
    super::holders::keep_up();
    Some(())
}

/// Gives the block that had this ID, if its pool was not seen to take that one back.
#[unsafe(link_section = ".text.hot")]
fn insert(request: Request, id: usize, caller: Registers) -> Option<Block> {
    let block = threads::with_or_new(|thread| record(thread, request, caller))?;
    if POOLS[request.pool].resource == Resource::Device {
        peaks::after_block(request.device);
    }
    let Blocks { allocations, callers, .. } = &mut *BLOCKS[request.pool].lock()?;
    if !block.has_line {
        callers.note(id);
    }
    allocations.try_reserve(1).map_err(|_| status::stop(Event::OutOfMemory)).ok()?;
    allocations.insert(!id, block)
}

#[unsafe(link_section = ".text.hot")]
fn remove(pool: usize, id: usize) -> Option<Block> {
    let mut blocks = BLOCKS[pool].lock()?;
    blocks.callers.forget(id);
    blocks.allocations.remove(&!id)
}

impl Block {
    /// Takes it off its site.
    #[unsafe(link_section = ".text.hot")]
    fn free(self, pool: usize) -> Option<()> {
        let is_autograd = |thread: &mut Thread| Some(thread.visits[pool].is_on_autograd_thread());
        if self.is_from_backward_pass && threads::with(is_autograd) != Some(true) {
            TRAINING.drop_gradient();
        }
        Deallocator::new(None, 0).free(self.allocation);
        Some(())
    }
}

#[unsafe(link_section = ".text.hot")]
fn record(thread: &mut Thread, request: Request, caller: Registers) -> Option<Block> {
    let (Request { pool, size, device }, source) = (request, sources::of_pool(request.pool)?);
    let resource = POOLS[pool].resource;
    let is_on_device = resource == Resource::Device;
    let what = What { resource, device: is_on_device.then_some(device), ..BLOCK };
    if standby::is_on() {
        let allocation = unrecorded::add(source, what, size)?;
        return Some(Block { allocation, device, has_line: true, is_from_backward_pass: false });
    }
    let line = python::calling_line(caller.ip, Some(&mut thread.recent_lines));
    // Without Python, the stack's height stands for the line.
    let height = thread.stack.contains(&caller.sp).then(|| thread.stack.end - caller.sp);
    let place = line.map_or(height.unwrap_or(0) as u64, |line| line.hash);
    // An operation that the line calls itself may have a new size each time.
    let maker = line.map_or(0, |line| hash((line.innermost, (line.depth > 0).then_some(size))));
    let position =
        line.map_or(Position { line: place, ..Position::default() }, |line| line.position);
    let is_new_line = || BLOCKS[pool].lock().is_some_and(|mut all| all.note_line(position.line));
    thread.visits[pool].is_on_host = !is_on_device;
    let is_backward = is_on_device && thread.visits[pool].is_on_autograd_thread();
    let start = if is_backward {
        thread.visits[pool].in_backward_pass()
    } else if let Some(line) = line.filter(|_| POOLS[pool].runs_compiled_programs) {
        let gpu_calls = ledger::process_calls();
        // Equal layers are no repetition, so each gets a maker of its own.
        let maker = if line.is_in_model { hash(gpu_calls) } else { maker };
        let call = Dispatch { maker, depth: line.depth, gpu_calls };
        thread.visits[pool].in_dispatch(position, call, is_new_line)
    } else {
        let layer = || python::calling_layer(caller.ip).unwrap_or_default();
        let is_in_model = line.is_some_and(|line| line.is_in_model);
        thread.visits[pool].at(position, maker, is_in_model.then_some(layer), is_new_line)
    };
    if let Some(start) = start {
        let (run, step) = (thread.next_serial(), thread.visits[pool].serials.step);
        thread.visits[pool].serials =
            Serials { run, step: if start == Start::Step { run } else { step } };
        thread.counter.count_run(source)?;
        if crate::elf::is_attached() {
            thread.counter.count_unseen(source)?;
        }
    }
    let outer = match line {
        Some(line) => line.path,
        // Those of a backward pass are all the framework's.
        None if is_backward => 0,
        None => unwind::hash_of_callers(caller, &thread.memory.afresh()),
    };
    let what =
        What { flags: what.flags | if is_backward { Site::FROM_AUTOGRAD } else { 0 }, ..what };
    let visit = &mut thread.visits[pool];
    let mut path = Path::from_here(hash((source, place, visit.is_first)), outer, caller);
    let mut writer = SourceWriter::outside_calls(source, regions::current(caller.ip))?;
    let site = writer.site_for(what, &path)?;
    if is_on_device && !is_backward && writer.wants_first_stack(site, &path) {
        path.stack = stack_outside_calls(caller);
    }
    if start.is_some() {
        visit.began = writer.now.tick;
    }
    writer.enter_run(site, visit, thread.recent_sites.replace(site, visit.serials));
    let allocation = writer.record_at(site, what, size, &mut path);
    Some(Block { allocation, device, has_line: line.is_some(), is_from_backward_pass: is_backward })
}
