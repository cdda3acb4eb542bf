//! Adds up the bytes in use and reserved, for pools that don't tell their totals.
//!
//! A *segment* is a piece of memory that a GPU call has allocated, or that a pool says it has reserved.
//! It counts for a pool from that pool's first block in it.

use super::Request;
use crate::arch::Registers;
use crate::record::{Allocation, timeline};
use crate::sys::{Lock, PerProcess};
use gputrack_apis::handles::objects::memory::Memory;
use gputrack_apis::pools::POOLS;
use gputrack_ledger::SiteId;
use gputrack_report::Resource;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

struct Segment {
    size: usize,
    /// None if it is on the host, and no pinned pool counts it.
    device: Option<u32>,
    pool: Option<usize>,
    is_from_capture: bool,
}

#[derive(Default)]
pub struct Segments {
    /// By inverted address, so that the search for pointers finds none here.
    all: BTreeMap<usize, Segment>,
    /// The pool and the device of each segment that is a graph's, by inverted address too.
    private: BTreeMap<usize, (usize, u32)>,
}

pub(crate) static SEGMENTS: PerProcess<Lock<Segments>> = PerProcess::new();

static FOLLOW_CALLS: AtomicBool = AtomicBool::new(false);

/// For a hook that does not see its pool reserve.
pub fn start_following_calls() {
    FOLLOW_CALLS.store(true, Relaxed);
}

#[inline(always)]
pub fn follow_calls() -> bool {
    FOLLOW_CALLS.load(Relaxed)
}

pub fn reserved(Memory { start, size, device }: Memory, is_from_capture: bool) -> Option<()> {
    released(start);
    SEGMENTS.lock()?.all.insert(!start, Segment { size, device, pool: None, is_from_capture });
    Some(())
}

pub fn released(start: usize) -> Option<()> {
    let mut segments = SEGMENTS.lock()?;
    let segment = segments.all.remove(&!start)?;
    if let Some((pool, device)) = segments.private.remove(&!start) {
        timeline::of_pool(pool, device).for_graphs.fetch_sub(segment.size as u64, Relaxed);
    }
    let (pool, device) = segment.pool.zip(segment.device)?;
    timeline::of_pool(pool, device).reserved.fetch_sub(segment.size as u64, Relaxed);
    Some(())
}

pub fn size_at(start: usize) -> Option<usize> {
    Some(SEGMENTS.lock()?.all.get(&!start)?.size)
}

/// For the first block of a segment, in a pool that gives each graph a private one. What it reserves
/// during a capture is that graph's.
pub fn note_if_private(pool: usize, device: u32, start: usize) -> Option<()> {
    let mut segments = SEGMENTS.lock()?;
    let size = segments.all.get(&!start).filter(|it| it.is_from_capture)?.size;
    segments.private.insert(!start, (pool, device)).is_none().then_some(())?;
    timeline::of_pool(pool, device).for_graphs.fetch_add(size as u64, Relaxed);
    Some(())
}

#[derive(Default)]
pub struct Gaps {
    pub largest: u64,
    /// Each segment's free bytes, shared among the sites of its blocks by size.
    pub pinned: FxHashMap<SiteId, u64>,
}

pub fn gaps(device: u32, mut blocks: Vec<(usize, Allocation)>) -> Option<Gaps> {
    blocks.sort_unstable_by_key(|block| block.0);
    let mut gaps = Gaps::default();
    let is_on_device =
        |(_, it): &(&usize, &Segment)| it.device == Some(device) && !it.pool.is_some_and(is_pinned);
    for (start, segment) in SEGMENTS.lock()?.all.iter().filter(is_on_device) {
        let (start, end) = (!start, !start + segment.size);
        let [first, last] = [start, end].map(|at| blocks.partition_point(|block| block.0 < at));
        let inside = &blocks[first..last];
        let used: u64 = inside.iter().map(|block| block.1.size()).sum();
        let free = (segment.size as u64).saturating_sub(used);
        let ends = inside.iter().map(|(address, block)| address + block.size() as usize);
        let starts = inside.iter().map(|block| block.0).chain([end]);
        let pieces =
            starts.zip([start].into_iter().chain(ends)).map(|it| it.0.saturating_sub(it.1));
        gaps.largest =
            pieces.filter(|_| used > 0).fold(gaps.largest, |most, it| most.max(it as u64));
        for (site, size) in inside.iter().filter_map(|it| Some((it.1.site()?, it.1.size()))) {
            let share = u128::from(free) * u128::from(size) / u128::from(used.max(1));
            *gaps.pinned.entry(site).or_default() += share as u64;
        }
    }
    Some(gaps)
}

pub struct Block {
    /// Its pool's place in [`POOLS`].
    pub pool: usize,
    /// What that pool's hook calls it.
    pub id: usize,
    pub address: usize,
    pub size: usize,
}

/// What kind of memory a block is.
#[derive(Clone, Copy)]
pub enum Place {
    Device(u32),
    /// It counts for the framework's pinned pool.
    Pinned,
}

/// The pool that counts a block of this one's code, and the device's number in it.
fn counting(pool: usize, place: Place) -> (usize, u32) {
    match place {
        Place::Device(device) => (pool, device),
        Place::Pinned => (pool + usize::from(!is_pinned(pool)), 0),
    }
}

fn is_pinned(pool: usize) -> bool {
    POOLS[pool].resource == Resource::Pinned
}

/// `place` is shown what the GPU call made, if one did, and gives none for a block that is not to be
/// counted. It is asked once for each segment.
pub fn taken(
    block: Block,
    place: impl FnOnce(Option<Place>) -> Option<Place>,
    caller: Registers,
) -> Option<()> {
    let ((pool, device), size) = (claim(block.pool, block.address, place)?, block.size as u64);
    super::keep_up().filter(|()| size > 0)?;
    timeline::of_pool(pool, device).in_use.fetch_add(size, Relaxed);
    take_off(pool, super::insert(Request { pool, size, device }, block.id, caller)?)
}

/// Gives the pool and the device that count a block, and adds its segment to them if it is the first there.
fn claim(
    pool: usize,
    address: usize,
    place: impl FnOnce(Option<Place>) -> Option<Place>,
) -> Option<(usize, u32)> {
    let mut segments = SEGMENTS.lock()?;
    let below = segments.all.range_mut(!address..).next();
    let Some((_, segment)) = below.filter(|(start, it)| address - !**start < it.size) else {
        return Some(counting(pool, place(None)?));
    };
    if let Some(first) = segment.pool {
        let place = if is_pinned(first) { Place::Pinned } else { Place::Device(segment.device?) };
        return Some(counting(pool, place));
    }
    let made = segment.device.map_or(Place::Pinned, Place::Device);
    let counted = place(Some(made)).map(|place| counting(pool, place));
    (segment.pool, segment.device) =
        (Some(counted.map_or(pool, |it| it.0)), counted.map(|it| it.1));
    let (pool, device) = counted?;
    timeline::of_pool(pool, device).reserved.fetch_add(segment.size as u64, Relaxed);
    counted
}

/// A block that was not counted, or is from before the shim came, changes nothing.
pub fn freed(pool: usize, id: usize) -> Option<()> {
    let pools = [pool, counting(pool, Place::Pinned).0];
    let (pool, block) = pools.into_iter().find_map(|it| Some((it, super::remove(it, id)?)))?;
    super::keep_up()?;
    take_off(pool, block)
}

fn take_off(pool: usize, block: super::Block) -> Option<()> {
    timeline::of_pool(pool, block.device).in_use.fetch_sub(block.allocation.size(), Relaxed);
    block.free(pool)
}
