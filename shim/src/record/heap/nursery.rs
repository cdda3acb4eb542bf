//! The blocks that a thread has allocated in its current call. Most die there, at no cost to the ledger.
//!
//! Any thread may free one, so each also has a cell in a table that all can see, found by address.
//! A cell names the block, the nursery and the place in it. Another thread's free just empties the
//! cell, and the owner finds out when the call ends.

use super::blocks::cell_of;
use crate::record::sites::call_path::Path;
use crate::sys::sync::{AtomicBool, AtomicU64};
use std::ops::Range;
use std::sync::atomic::Ordering;

const CELLS: usize = 1 << u16::BITS;
pub const PLACES: usize = 8192;
pub const MAX_OWNERS: usize = 1 << 14;
const PLACE_BITS: u32 = 14;
const TAG_SHIFT: u32 = 28;

#[derive(bytemuck::Zeroable)]
#[repr(C)]
pub struct YoungBlocks {
    /// Whoever sets one has that cell. Every `free` reads them, so they are packed apart from it.
    /// Its assembly expects them first.
    taken: [AtomicBool; CELLS],
    cells: [AtomicU64; CELLS],
}

/// It has a cache line to itself. All zero bytes is a valid one.
#[repr(align(64))]
pub struct Entry {
    /// Inverted, like every address that the shim keeps.
    block: usize,
    pub size: usize,
    pub path: Path,
}

#[repr(C)]
pub struct Nursery {
    pub owner: u16,
    /// Places from here on are empty.
    used: usize,
    /// An empty place below `used`, plus 1. Its `size` has the next.
    vacant: usize,
    /// How many places have a block, and which.
    count: usize,
    is_filled: [bool; PLACES],
    entries: [Entry; PLACES],
}

/// What a cell held.
#[derive(Clone, Copy, PartialEq)]
pub struct Ticket(u64);

/// The bits of an address that its cell's index does not give away.
#[inline(always)]
fn tag(block: usize) -> u64 {
    ((block >> 20) << 5 | block & 31) as u64 & (u64::MAX >> TAG_SHIFT)
}

impl Ticket {
    #[inline(always)]
    fn new(block: usize, owner: u16, place: usize) -> Self {
        Self(tag(block) << TAG_SHIFT | u64::from(owner) << PLACE_BITS | place as u64)
    }

    #[inline(always)]
    pub fn owner(self) -> u16 {
        ((self.0 >> PLACE_BITS) as usize % MAX_OWNERS) as u16
    }

    #[inline(always)]
    pub fn place(self) -> usize {
        self.0 as usize % PLACES
    }

    #[inline(always)]
    pub fn is_for(self, block: usize) -> bool {
        self.0 != 0 && self.0 >> TAG_SHIFT == tag(block)
    }
}

impl YoungBlocks {
    #[inline(always)]
    fn cell(&self, block: usize) -> &AtomicU64 {
        &self.cells[cell_of(block) % CELLS]
    }

    #[inline(always)]
    fn taken(&self, block: usize) -> &AtomicBool {
        &self.taken[cell_of(block) % CELLS]
    }

    #[inline(always)]
    pub fn may_hold(&self, block: usize) -> bool {
        self.taken(block).load(Ordering::Acquire)
    }

    #[inline(always)]
    pub fn find(&self, block: usize) -> Option<Ticket> {
        let ticket = self.may_hold(block).then(|| Ticket(self.cell(block).load(Ordering::Acquire)));
        ticket.filter(|ticket| ticket.is_for(block))
    }

    /// Empties a cell that may be changing. False if somebody else did so first.
    pub fn cancel(&self, block: usize, ticket: Ticket) -> bool {
        let emptied =
            self.cell(block).compare_exchange(ticket.0, 0, Ordering::AcqRel, Ordering::Acquire);
        emptied.map(|_| self.taken(block).store(false, Ordering::Release)).is_ok()
    }
}

impl Nursery {
    #[inline(always)]
    pub fn is_untouched(&self) -> bool {
        self.used == 0
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.vacant == 0 && self.used == PLACES
    }

    /// Claims the block's cell, and gives its entry to fill in; or else says who has the cell.
    /// The nursery must not be full.
    #[inline(always)]
    pub fn admit(&mut self, young: &YoungBlocks, block: usize) -> Result<&mut Entry, Ticket> {
        let place = self.vacant.checked_sub(1).unwrap_or(self.used) % PLACES;
        let ticket = Ticket::new(block, self.owner, place);
        if young.taken(block).swap(true, Ordering::AcqRel) {
            return Err(Ticket(young.cell(block).load(Ordering::Relaxed)));
        }
        young.cell(block).store(ticket.0, Ordering::Release);
        let entry = &mut self.entries[place];
        if self.vacant == 0 {
            self.used += 1;
        } else {
            self.vacant = entry.size;
        }
        entry.block = !block;
        self.is_filled[place] = true;
        self.count += 1;
        Ok(entry)
    }

    /// Empties a place, and gives the size of what was there.
    #[inline(always)]
    pub fn vacate(&mut self, place: usize) -> usize {
        let entry = &mut self.entries[place % PLACES];
        self.count -= usize::from(std::mem::take(&mut self.is_filled[place % PLACES]));
        let size =
            std::mem::replace(&mut entry.size, std::mem::replace(&mut self.vacant, place + 1));
        if entry.path.stack.is_some() {
            entry.path.drop_stack();
        }
        size
    }

    /// Takes out a block that this nursery's thread frees, and gives its size: 0 if it is another
    /// thread's. None if that thread has just recorded it.
    #[inline(always)]
    pub fn release(&mut self, young: &YoungBlocks, block: usize, ticket: Ticket) -> Option<usize> {
        self.release_own(young, block, ticket).or_else(|| young.cancel(block, ticket).then_some(0))
    }

    /// The same, but None for another thread's.
    #[inline(always)]
    pub fn release_own(
        &mut self,
        young: &YoungBlocks,
        block: usize,
        ticket: Ticket,
    ) -> Option<usize> {
        (ticket.owner() == self.owner).then_some(())?;
        // Nobody else can be changing this cell.
        young.cell(block).store(0, Ordering::Relaxed);
        young.taken(block).store(false, Ordering::Release);
        Some(self.vacate(ticket.place()))
    }

    /// The first of these places that has a block.
    #[inline(always)]
    pub fn next_filled(&self, places: &mut Range<usize>) -> Option<usize> {
        (self.count > 0).then(|| places.find(|place| self.is_filled[place % PLACES]))?
    }

    /// The block at a place that has one. It may have been freed by another thread.
    #[inline(always)]
    pub fn at(&mut self, place: usize) -> (usize, Ticket, &mut Entry) {
        let entry = &mut self.entries[place % PLACES];
        (!entry.block, Ticket::new(!entry.block, self.owner, place), entry)
    }

    pub fn places(&self) -> Range<usize> {
        0..self.used
    }

    /// Starts from the first place again if all are empty, and says whether they are.
    #[inline(always)]
    pub fn reset_if_empty(&mut self) -> bool {
        if self.count == 0 {
            (self.used, self.vacant) = (0, 0);
        }
        self.count == 0
    }
}
