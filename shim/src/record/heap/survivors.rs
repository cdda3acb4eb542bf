//! Records the heap blocks that outlive their call, and moves them from the nursery to the table.

use super::blocks::{Blocks, Inserted};
use super::nursery::{Nursery, YoungBlocks};
use crate::record::calls::context::Context;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::{Deallocator, SourceWriter, What};
use crate::record::timeline;
use crate::sys::PerProcess;
use std::ops::Range;

pub static YOUNG_BLOCKS: PerProcess<YoungBlocks> = PerProcess::new();
pub static BLOCKS: PerProcess<Blocks> = PerProcess::new();

/// Puts a recorded block in the table, or else takes it off its site. No `SourceWriter` may be open.
pub fn keep(block: usize, shares: &[Allocation], by: Deallocator) {
    free_surplus(BLOCKS.insert(block, shares, || true), shares, by);
}

fn free_surplus(inserted: Inserted, shares: &[Allocation], by: Deallocator) {
    match inserted {
        Inserted::Yes => {}
        Inserted::Replacing(stale) => by.free_all(&stale),
        Inserted::No => by.free_all(shares),
    }
}

#[inline(never)]
pub fn promote_all(nursery: &mut Nursery, context: &Context) {
    promote(nursery, context, nursery.places());
    nursery.reset_if_empty();
}

/// Records the context's blocks at these places. They have one writer, so that they reach the ledger together.
#[inline(never)]
pub fn promote(nursery: &mut Nursery, context: &Context, mut places: Range<usize>) {
    timeline::keep_up(timeline::During::Call);
    let mut writer = None;
    while let Some(place) = nursery.next_filled(&mut places) {
        let (block, ticket, entry) = nursery.at(place);
        if YOUNG_BLOCKS.find(block) == Some(ticket) {
            let claim = || YOUNG_BLOCKS.cancel(block, ticket);
            if writer.is_none() {
                writer = SourceWriter::open(context);
            }
            let size = entry.size as u64;
            match writer.as_mut().and_then(|to| to.record(What::HOST, size, &mut entry.path)) {
                Some(allocation) => match BLOCKS.insert(block, &[allocation], claim) {
                    Inserted::Yes => {}
                    inserted => {
                        writer = None;
                        free_surplus(inserted, &[allocation], Deallocator::new(Some(context), 0));
                    }
                },
                None => _ = claim(),
            }
        }
        nursery.vacate(place);
    }
}
