//! Remembers what was worked out about a piece of code, for all threads and without a lock.

use super::on_side_stack;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A cell has a value in its low bits, and above them some bits of its key that didn't choose it.
/// About one new key in a million gets another's value, so no value may be trusted with safety.
pub struct Memo([AtomicU64; CELLS]);

const CELLS: usize = 16_384;

impl Memo {
    pub const VALUE_BITS: u32 = 42;
    const VALUE: u64 = (1 << Self::VALUE_BITS) - 1;

    pub const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; CELLS])
    }

    /// `compute` runs on the side stack. Only the low bits of its answer count.
    #[inline(always)]
    pub fn get_or(&self, key: impl Hash, compute: impl FnOnce() -> u64) -> Option<u64> {
        let key = rustc_hash::FxBuildHasher.hash_one(key);
        // The top bit tells a cell that is in use.
        let (home, tag) = (key as usize % CELLS, (key | 1 << 63) & !Self::VALUE);
        let read = |at: usize| Some(self.0[at].load(Relaxed) ^ tag).filter(|&it| it <= Self::VALUE);
        read(home).or_else(|| read(home ^ 1)).or_else(|| {
            let value = on_side_stack(compute)? & Self::VALUE;
            self.0[home ^ 1].store(self.0[home].swap(tag | value, Relaxed), Relaxed);
            Some(value)
        })
    }
}
