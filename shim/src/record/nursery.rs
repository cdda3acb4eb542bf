//! The blocks that a thread has allocated in its current call. Most die there, at no cost to the ledger.
//!
//! Any thread may free one, so each also has a cell in a table that all can see, found by address.
//! A cell names the block, the nursery and the place in it. Another thread's free just empties the
//! cell, and the owner finds out when the call ends.

use super::call_path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

const CELLS: usize = 1 << 16;
pub const PLACES: usize = 8192;
pub const MAX_OWNERS: usize = 1 << 14;
const PLACE_BITS: u32 = 14;
const TAG_SHIFT: u32 = 28;

#[derive(bytemuck::Zeroable)]
pub struct Young([AtomicU64; CELLS]);

/// All zero bytes is an empty place.
pub struct Entry {
    /// Inverted, like every address that the shim keeps.
    block: usize,
    pub size: usize,
    pub path: Path,
}

pub struct Nursery {
    pub owner: u16,
    /// Places from here on have not been used in this call.
    used: usize,
    /// An empty place below `used`, plus 1. Its `size` has the next.
    vacant: usize,
    entries: [Entry; PLACES],
}

/// What a cell held.
#[derive(Clone, Copy, PartialEq)]
pub struct Ticket(u64);

/// The bits of an address that its cell's index does not give away.
#[inline(always)]
fn tag(block: usize) -> u64 {
    ((block >> 20) << 4 | block & 15) as u64 & (u64::MAX >> TAG_SHIFT)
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

impl Young {
    #[inline(always)]
    fn cell(&self, block: usize) -> &AtomicU64 {
        &self.0[(block >> 4).wrapping_add((block >> 20).wrapping_mul(0x9E37)) % CELLS]
    }

    #[inline(always)]
    pub fn find(&self, block: usize) -> Option<Ticket> {
        Some(Ticket(self.cell(block).load(Ordering::Acquire))).filter(|ticket| ticket.is_for(block))
    }

    /// Empties a cell that may be changing. False if somebody else did so first.
    pub fn cancel(&self, block: usize, ticket: Ticket) -> bool {
        self.cell(block).compare_exchange(ticket.0, 0, Ordering::AcqRel, Ordering::Acquire).is_ok()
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
    pub fn admit(&mut self, young: &Young, block: usize) -> Result<&mut Entry, Ticket> {
        let place = self.vacant.checked_sub(1).unwrap_or(self.used) % PLACES;
        let ticket = Ticket::new(block, self.owner, place);
        young
            .cell(block)
            .compare_exchange(0, ticket.0, Ordering::Release, Ordering::Relaxed)
            .map_err(Ticket)?;
        let entry = &mut self.entries[place];
        if self.vacant == 0 {
            self.used += 1;
        } else {
            self.vacant = entry.size;
        }
        entry.block = !block;
        Ok(entry)
    }

    /// For the owner's own free: nobody else can be changing this cell. Gives the block's size.
    #[inline(always)]
    pub fn dismiss(&mut self, young: &Young, block: usize, ticket: Ticket) -> usize {
        young.cell(block).store(0, Ordering::Relaxed);
        let entry = &mut self.entries[ticket.place()];
        entry.block = 0;
        entry.path.stack = None;
        std::mem::replace(&mut entry.size, std::mem::replace(&mut self.vacant, ticket.place() + 1))
    }

    /// Empties a place, and gives what was there unless another thread has freed it.
    /// The cell stays taken until the caller cancels the ticket.
    #[inline]
    pub fn take(&mut self, young: &Young, place: usize) -> Option<(usize, Ticket, usize, Path)> {
        let entry = Some(&mut self.entries[place % PLACES]).filter(|entry| entry.block != 0)?;
        let (block, path) = (!std::mem::take(&mut entry.block), std::mem::take(&mut entry.path));
        let size =
            std::mem::replace(&mut entry.size, std::mem::replace(&mut self.vacant, place + 1));
        let ticket = Ticket::new(block, self.owner, place);
        (young.find(block) == Some(ticket)).then_some((block, ticket, size, path))
    }

    pub fn places(&self) -> std::ops::Range<usize> {
        0..self.used
    }

    /// Once every place has been taken.
    pub fn reset(&mut self) {
        (self.used, self.vacant) = (0, 0);
    }
}
