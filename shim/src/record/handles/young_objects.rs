//! Handles and device memory that have only just been made. Most are released before they need the registry.
//!
//! Any thread may release one, so they are in a table that all can see, found by value. Each slot has
//! a lock and a cache line of its own, and a counting filter says when the registry need not be asked.

use crate::record::heap::survivors::{self, YOUNG_BLOCKS};
use crate::record::ledger::Shard;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::birth::Birth;
use crate::sys::{Guard, Lock, PerProcess};
use gputrack_apis::handles::objects::{Entry, Key, ParentId};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

const SLOTS: usize = 4096;
const CELLS: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct YoungObject {
    pub key: Key,
    pub entry: Entry<Allocation>,
    /// By the counts of `shard`.
    pub birth: Birth,
    pub shard: Shard,
    /// The record of the thread that made it, and its place there.
    pub owner: u16,
    pub place: u8,
    /// Whether its allocations have yet to be put in the ledger.
    pub is_deferred: bool,
}

const _: () = assert!(size_of::<Lock<Option<YoungObject>>>() <= 128);

#[derive(bytemuck::Zeroable)]
pub struct YoungObjects {
    slots: [Lock<Option<YoungObject>>; SLOTS],
    /// A bit for each slot that has ever had an object with a parent.
    had_child: [AtomicU64; SLOTS / 64],
    /// How many of the registry's keys fall in each cell. It changes under the registry's lock.
    registered: [AtomicU8; CELLS],
}

pub static YOUNG_OBJECTS: PerProcess<YoungObjects> = PerProcess::new();

impl YoungObjects {
    /// The slot that an object with this key would be in. No other lock may be taken under it.
    #[inline(always)]
    pub fn slot(&self, key: Key) -> Option<Guard<'_, Option<YoungObject>>> {
        self.lock(key.cell() % SLOTS)
    }

    #[inline(always)]
    fn lock(&self, slot: usize) -> Option<Guard<'_, Option<YoungObject>>> {
        survivors::join_swap()?;
        // SAFETY: that swap is atomic among the threads that have joined it, and slots are only
        // locked here.
        unsafe {
            self.slots[slot].lock_by(
                #[inline(always)]
                |taken| YOUNG_BLOCKS.swap.set(taken),
            )
        }
    }

    /// It is sure only after a look at the key's slot.
    #[inline(always)]
    pub fn may_be_registered(&self, key: Key) -> bool {
        self.registered[key.cell() % CELLS].load(Relaxed) != 0
    }

    /// A count that has reached its limit stays there.
    pub fn count_registered(&self, key: Key, change: i8) {
        let cell = &self.registered[key.cell() % CELLS];
        let count = cell.load(Relaxed);
        if count != u8::MAX {
            cell.store(count.saturating_add_signed(change), Relaxed);
        }
    }

    /// To be called before an object with a parent is put in its slot.
    #[inline(always)]
    pub fn expect_child(&self, key: Key) {
        let (word, bit) = (&self.had_child[key.cell() % SLOTS / 64], 1 << (key.cell() % 64));
        if word.load(Relaxed) & bit == 0 {
            word.fetch_or(bit, Relaxed);
        }
    }

    /// Takes an object out for the registry, whose lock must be held.
    pub fn take_to_register(&self, key: Key) -> Option<YoungObject> {
        let mut slot = self.slot(key)?;
        slot.take_if(|young| young.key == key).inspect(|_| self.count_registered(key, 1))
    }

    pub fn all(&self) -> impl Iterator<Item = YoungObject> {
        (0..SLOTS).filter_map(|slot| *self.lock(slot)?)
    }

    pub fn take_children(&self, parent: ParentId) -> impl Iterator<Item = YoungObject> {
        let words = self.had_child.iter().map(|word| word.load(Relaxed)).enumerate();
        let slots = words.filter(|&(_, word)| word != 0).flat_map(|(index, word)| {
            (0..64).filter(move |bit| word >> bit & 1 != 0).map(move |bit| index * 64 + bit)
        });
        slots.filter_map(move |slot| self.lock(slot)?.take_if(|young| young.entry.parent == parent))
    }
}
