//! The heap blocks that have outlived the call that made them.
//!
//! Every `free` in the process asks a filter first: a count of tracked blocks for each 32 bytes of
//! address space, folded into 4 MiB. Addresses are stored inverted, so that no search for pointers,
//! the shim's or LeakSanitizer's, finds them here.

use super::charge::Charge;
use crate::sys::sync::AtomicU8;
use crate::sys::{Lock, status};
use gputrack_core::internal::Event;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::atomic::Ordering;

const CELLS: usize = 1 << 22;
const SHARDS: usize = 64;

/// A block is shared out when calls other than its maker grow it with realloc.
pub const MAX_SHARES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shares {
    charges: [Charge; MAX_SHARES],
    count: usize,
}

#[derive(bytemuck::Zeroable)]
pub struct Blocks {
    filter: [AtomicU8; CELLS],
    /// A cell of the filter changes only under its shard's lock.
    shards: [Lock<Map>; SHARDS],
}

type Map = HashMap<usize, Charge, BuildHasherDefault<Nearby>>;

/// Puts neighbouring blocks in neighbouring buckets. A compiler makes and frees its blocks by the
/// hundred thousand, roughly in order, and scattering them costs a cache miss each.
#[derive(Default)]
struct Nearby(u64);

impl Hasher for Nearby {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytemuck::pod_read_unaligned(bytes);
    }

    /// The table takes the bucket from the low bits, and tells keys apart by the top seven.
    fn finish(&self) -> u64 {
        let mix = |value: u64| value.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((mix(self.0 >> 11) >> 32) + (self.0 >> 5) % 64) | (mix(self.0) & !(u64::MAX >> 7))
    }
}

/// The block has several shares.
pub struct Shared;

pub enum Inserted {
    Yes,
    /// The address was there already, so its free was missed.
    Replacing(Shares),
    No,
}

impl Shares {
    pub fn one(charge: Charge) -> Self {
        Self { charges: [charge; MAX_SHARES], count: 1 }
    }

    pub fn push(&mut self, charge: Charge) {
        self.charges[self.count] = charge;
        self.count += 1;
    }

    pub fn remove(&mut self, index: usize) -> Charge {
        self.charges[index..self.count].rotate_left(1);
        self.count -= 1;
        self.charges[self.count]
    }
}

impl std::ops::Deref for Shares {
    type Target = [Charge];

    fn deref(&self) -> &[Charge] {
        &self.charges[..self.count]
    }
}

impl std::ops::DerefMut for Shares {
    fn deref_mut(&mut self) -> &mut [Charge] {
        &mut self.charges[..self.count]
    }
}

/// One for every 32 bytes, which is glibc's smallest chunk. Neighbours stay neighbours, and glibc's
/// arenas, which are 64 MiB apart, don't coincide.
#[inline(always)]
pub fn cell_of(block: usize) -> usize {
    (block >> 5).wrapping_add((block >> 26).wrapping_mul(0x27_8DDF)) % CELLS
}

fn key(block: usize, share: usize) -> usize {
    !(block + share)
}

fn remove_all(map: &mut Map, block: usize, first: Charge) -> Shares {
    let (mut shares, mut last) = (Shares::one(first.with_next(false)), first);
    while let Some(next) = last.has_next().then(|| map.remove(&key(block, shares.len()))).flatten()
    {
        shares.push(next.with_next(false));
        last = next;
    }
    shares
}

impl Blocks {
    #[inline(always)]
    pub fn may_hold(&self, block: usize) -> bool {
        self.filter[cell_of(block)].load(Ordering::Acquire) != 0
    }

    fn shard_of(&self, block: usize) -> &Lock<Map> {
        &self.shards[cell_of(block) / 4096 % SHARDS]
    }

    /// A count that has reached its limit stays there.
    fn count(&self, block: usize, change: i8) {
        let cell = &self.filter[cell_of(block)];
        let count = cell.load(Ordering::Relaxed);
        if count != u8::MAX {
            cell.store(count.wrapping_add_signed(change), Ordering::Release);
        }
    }

    /// Adds a block if `claim` agrees. `claim` runs when frees can already find their way here.
    #[inline]
    pub fn insert(
        &self,
        block: usize,
        shares: &[Charge],
        claim: impl FnOnce() -> bool,
    ) -> Inserted {
        let Some(mut map) = self.shard_of(block).lock() else { return Inserted::No };
        if map.try_reserve(shares.len()).is_err() {
            status::stop(Event::OutOfMemory);
            return Inserted::No;
        }
        self.count(block, 1);
        if !claim() {
            self.count(block, -1);
            return Inserted::No;
        }
        let stale = map.insert(key(block, 0), shares[0].with_next(shares.len() > 1));
        let stale = stale.map(|first| remove_all(&mut map, block, first));
        for (index, share) in shares.iter().enumerate().skip(1) {
            map.insert(key(block, index), share.with_next(index + 1 < shares.len()));
        }
        stale.inspect(|_| self.count(block, -1)).map_or(Inserted::Yes, Inserted::Replacing)
    }

    /// The quick way to take a block that has one share, as nearly all do.
    #[inline(always)]
    pub fn take_whole(&self, block: usize) -> Option<Result<Charge, Shared>> {
        let mut map = self.shard_of(block).lock()?;
        let charge = map.remove(&key(block, 0))?;
        if charge.has_next() {
            map.insert(key(block, 0), charge);
            return Some(Err(Shared));
        }
        self.count(block, -1);
        Some(Ok(charge))
    }

    pub fn take(&self, block: usize) -> Option<Shares> {
        let mut map = self.may_hold(block).then(|| self.shard_of(block).lock())??;
        let first = map.remove(&key(block, 0))?;
        self.count(block, -1);
        Some(remove_all(&mut map, block, first))
    }

    /// Visits every share with its block's inverted address. It empties the table a shard at a
    /// time, so that its memory is free for the visitor's.
    pub fn drain(&self, mut visit: impl FnMut(usize, Charge)) {
        for mut map in self.shards.iter().filter_map(Lock::lock) {
            // A later share is keyed a byte or two past its block.
            let shares = std::mem::take(&mut *map).into_iter();
            shares.for_each(|(key, charge)| visit(key | (MAX_SHARES - 1), charge));
        }
    }
}
