//! Allocations by address, with those of neighbouring addresses side by side.
//!
//! A compiler makes and frees its blocks by the hundred thousand, roughly in order, and scattering
//! them costs a cache miss each. No address is stored whole, so no search for pointers, the shim's or
//! LeakSanitizer's, finds one here.

use crate::record::sites::allocation::Allocation;
use rustc_hash::FxHashMap;

/// The addresses that share a list. It has at most 64 of glibc's chunks.
const STRETCH: usize = 2048;

#[derive(Clone, Copy)]
#[repr(C, packed(2))]
struct Slot {
    offset: u16,
    allocation: Allocation,
}

#[derive(Default)]
pub struct AddressMap {
    /// By each stretch's inverted start. None is empty.
    lists: FxHashMap<usize, Vec<Slot>>,
    /// The last that became empty. It spares the heap a lone block that comes and goes.
    spare: Vec<Slot>,
}

#[inline(always)]
fn split(address: usize) -> (usize, u16) {
    (!(address - address % STRETCH), (address % STRETCH) as u16)
}

/// Doubles a list so that it fills one of the heap's blocks.
#[cold]
fn grow(list: &mut Vec<Slot>) -> Option<()> {
    let bytes = (2 * size_of_val(&list[..])).next_power_of_two().max(64);
    list.try_reserve_exact(bytes / size_of::<Slot>() - list.len()).ok()
}

impl AddressMap {
    /// The address must not be there. None if there is no memory for it.
    #[inline(always)]
    pub fn add(&mut self, address: usize, allocation: Allocation) -> Option<()> {
        let (stretch, offset) = split(address);
        self.lists.try_reserve(1).ok()?;
        let list = self.lists.entry(stretch).or_insert_with(|| std::mem::take(&mut self.spare));
        if list.len() == list.capacity() {
            grow(list)?;
        }
        list.push(Slot { offset, allocation });
        Some(())
    }

    pub fn remove(&mut self, address: usize) -> Option<Allocation> {
        self.remove_if(address, |_| true)
    }

    /// Gives the allocation, whether or not it is removed.
    #[inline(always)]
    pub fn remove_if(
        &mut self,
        address: usize,
        agrees: impl FnOnce(Allocation) -> bool,
    ) -> Option<Allocation> {
        let (stretch, offset) = split(address);
        let list = self.lists.get_mut(&stretch)?;
        let index = list.iter().rposition(|slot| slot.offset == offset)?;
        let allocation = list[index].allocation;
        if agrees(allocation) {
            list.swap_remove(index);
            if list.is_empty() {
                self.spare = self.lists.remove(&stretch)?;
            }
        }
        Some(allocation)
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Allocation)> {
        self.lists.iter().flat_map(|(stretch, list)| {
            list.iter().map(move |slot| (!stretch + usize::from(slot.offset), slot.allocation))
        })
    }

    pub fn len(&self) -> usize {
        self.lists.values().map(Vec::len).sum()
    }

    /// Visits all that some maps have, each with its inverted address, lowest first.
    pub fn in_order(maps: impl Iterator<Item = Self>, mut visit: impl FnMut(usize, Allocation)) {
        let mut lists: Vec<_> = maps.flat_map(|map| map.lists).collect();
        lists.sort_unstable_by_key(|&(stretch, _)| !stretch);
        let mut slots = Vec::new();
        for same in lists.chunk_by(|one, other| one.0 == other.0) {
            slots.extend(same.iter().flat_map(|(_, list)| list));
            slots.sort_unstable_by_key(|slot: &Slot| slot.offset);
            slots
                .drain(..)
                .for_each(|slot| visit(same[0].0 - usize::from(slot.offset), slot.allocation));
        }
    }
}
