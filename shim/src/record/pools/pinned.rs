//! A pinned pool rounds each block up to a power of two. The block counts at that size, and what was not
//! asked for is added up too.

use super::segments::{self, Block, Place};
use crate::arch::Registers;
use crate::record::timeline;
use crate::sys::{Lock, PerProcess};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;

/// Each block's rounding, by inverted ID.
pub(crate) static PINNED: PerProcess<Lock<FxHashMap<usize, u64>>> = PerProcess::new();

/// `id` is the address of the pool's own record of the block.
pub fn taken(
    pool: usize,
    id: usize,
    address: usize,
    asked: usize,
    caller: Registers,
) -> Option<()> {
    // A block is usually a segment by itself, which shows where rounding has been turned off.
    let rounded = asked.checked_next_power_of_two()?;
    let size = segments::size_at(address).unwrap_or(rounded).clamp(asked, rounded);
    let rounding = (size - asked) as u64;
    PINNED.lock()?.insert(!id, rounding);
    segments::taken(Block { pool, id, address, size }, |_| Some(Place::Pinned), caller);
    timeline::of_pool(pool, 0).rounding.fetch_add(rounding, Relaxed);
    Some(())
}

pub fn freed(pool: usize, id: usize) -> Option<()> {
    let rounding = PINNED.lock()?.remove(&!id)?;
    segments::freed(pool, id);
    timeline::of_pool(pool, 0).rounding.fetch_sub(rounding, Relaxed);
    Some(())
}
