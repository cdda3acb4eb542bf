//! A pinned pool rounds each block up to a power of two. The block counts at that size, and what was not
//! asked for is added up too.

use super::segments::{self, Block, Place};
use crate::arch::Registers;
use crate::record::timeline;
use crate::sys::{Lock, PerProcess};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;

/// Each block's size and its rounding, by inverted ID.
pub(crate) static PINNED: PerProcess<Lock<FxHashMap<usize, (usize, u64)>>> = PerProcess::new();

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
    PINNED.lock()?.insert(!id, (size, rounding));
    segments::changed(
        Block { pool, id, address, size: size as isize },
        |_| Some(Place::Pinned),
        caller,
    );
    timeline::of_pool(pool, 0).rounding.fetch_add(rounding, Relaxed);
    Some(())
}

pub fn freed(pool: usize, id: usize, caller: Registers) -> Option<()> {
    let (size, rounding) = PINNED.lock()?.remove(&!id)?;
    segments::changed(
        Block { pool, id, address: 0, size: -(size as isize) },
        |_| Some(Place::Pinned),
        caller,
    );
    timeline::of_pool(pool, 0).rounding.fetch_sub(rounding, Relaxed);
    Some(())
}
