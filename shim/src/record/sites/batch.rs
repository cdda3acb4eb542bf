//! Sums the blocks of one site and birth, so that they reach the ledger as one amount.
//!
//! It is for calls that keep or free blocks by the thousand, as a compiler's do.

use super::allocation::Allocation;
use gputrack_ledger::Amount;

const SUMS: usize = 64;

/// A call's blocks are summed from this many on.
pub const MANY: usize = 256;

/// Blocks whose allocations are all `like` this one, but for their sizes.
#[derive(Clone, Copy)]
pub struct Sum {
    key: u64,
    pub like: Allocation,
    pub amount: Amount,
}

pub struct Batch([Option<Sum>; SUMS]);

impl Batch {
    pub const fn new() -> Self {
        Self([None; SUMS])
    }

    #[inline(always)]
    fn place(&mut self, key: u64) -> &mut Option<Sum> {
        &mut self.0[(key >> 20) as usize % SUMS]
    }

    /// Adds a block to the sum with this key, if there is one, and gives its allocation.
    #[inline(always)]
    pub fn add(
        &mut self,
        key: u64,
        size: u64,
        fits: impl Fn(Allocation) -> bool,
    ) -> Option<Allocation> {
        let sum = self.place(key).as_mut().filter(|sum| sum.key == key && fits(sum.like))?;
        let (allocation, blocks) = (sum.like.with_size(size), sum.amount.blocks.checked_add(1)?);
        sum.amount = Amount { size: sum.amount.size + allocation.size(), blocks };
        Some(allocation)
    }

    /// Begins an empty sum, and gives the one that had its place.
    #[inline(always)]
    pub fn begin(&mut self, key: u64, like: Allocation) -> Option<Sum> {
        let sum = Sum { key, like: like.with_stack(false), amount: Amount { size: 0, blocks: 0 } };
        self.place(key).replace(sum).filter(|sum| sum.amount.blocks > 0)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Sum> {
        self.0.iter_mut().filter_map(Option::take).filter(|sum| sum.amount.blocks > 0)
    }
}
