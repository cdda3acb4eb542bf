//! Adds up the bytes in use and reserved, for pools that don't tell their totals.
//!
//! A *segment* is a piece that a pool has reserved. It counts from its first block on, which says
//! what device it is on.

use super::Change;
use crate::arch::Registers;
use crate::record::timeline::{MAX_DEVICES, TIMELINE};
use crate::sys::{Lock, PerProcess};
use gputrack_apis::pools::POOLS;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

struct Segment {
    size: usize,
    /// None until its first block, and then none inside if it is on the host.
    device: Option<Option<u32>>,
}

#[derive(Default)]
pub struct Segments {
    /// By inverted address, so that the search for pointers finds none here.
    all: BTreeMap<usize, Segment>,
    totals: BTreeMap<u32, Totals>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    in_use: u64,
    in_segments: u64,
}

impl Totals {
    /// A program can give a pool memory of its own, which is in no segment.
    fn reserved(self) -> u64 {
        self.in_segments.max(self.in_use)
    }
}

pub(crate) static SEGMENTS: PerProcess<[Lock<Segments>; POOLS.len()]> = PerProcess::new();

pub fn reserved(pool: usize, start: usize, size: usize) -> Option<()> {
    SEGMENTS[pool].lock()?.all.insert(!start, Segment { size, device: None });
    Some(())
}

pub fn released(pool: usize, start: usize) -> Option<()> {
    let mut segments = SEGMENTS[pool].lock()?;
    let segment = segments.all.remove(&!start)?;
    let device = segment.device??;
    let totals = segments.totals.get_mut(&device)?;
    totals.in_segments -= segment.size as u64;
    TIMELINE.pools[pool][device as usize % MAX_DEVICES][1].store(totals.reserved(), Relaxed);
    Some(())
}

/// As in a [`Change`].
pub struct Block {
    pub pool: usize,
    pub id: usize,
    pub address: usize,
    pub size: isize,
}

/// `device` is none for the host's memory. It is asked once for each segment.
pub fn changed(
    block: Block,
    device: impl FnOnce() -> Option<u32>,
    caller: Registers,
) -> Option<()> {
    let Block { pool, id, address, size } = block;
    let mut segments = SEGMENTS[pool].lock()?;
    let below = segments.all.range_mut(!address..).next();
    let (device, added) = match below.filter(|(start, it)| address - !**start < it.size) {
        Some((_, Segment { device: Some(known), .. })) => ((*known)?, 0),
        Some((_, segment)) => ((*segment.device.insert(device()))?, segment.size),
        None => (device()?, 0),
    };
    let totals = segments.totals.entry(device).or_default();
    totals.in_segments += added as u64;
    totals.in_use = totals.in_use.saturating_add_signed(size as i64);
    let (in_use, reserved) = (totals.in_use, totals.reserved());
    drop(segments);
    super::changed(Change { pool, block: id, size, device, in_use, reserved }, caller)
}
