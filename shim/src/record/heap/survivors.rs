//! Records the heap blocks that outlive their call, and moves them from the nursery to the table.
//!
//! Some are known to die soon after: an event's, a graph node's. Once a site has emptied often
//! enough, its allocations are *deferred*: the blocks stay in the nursery, and cost the ledger nothing.
//! One that is still there some calls later is recorded after all, under the call number that it was
//! born with, and its site must empty as often again. A site that leaks never empties, so its
//! blocks are recorded at once, unless so many threads queue for its source that they come in batches.

use super::blocks::{Blocks, Inserted};
use super::nursery::{Entry, Nursery, YoungBlocks};
use crate::record::calls::context::Context;
use crate::record::ledger::CallCounter;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::backdating::Backdater;
use crate::record::sites::batch::{Batch, MANY};
use crate::record::sites::call_path::{HINTS, Path};
use crate::record::sites::deferral;
use crate::record::sites::{Deallocator, SourceWriter, What};
use crate::record::timeline;
use crate::sys::{PerProcess, local};
use gputrack_report::Kind;
use std::ops::Range;

/// An allocation is deferred for between one and two times this many of its thread's calls.
const DEFERRAL: u64 = 32;

pub static YOUNG_BLOCKS: PerProcess<YoungBlocks> = PerProcess::new();
pub static BLOCKS: PerProcess<Blocks> = PerProcess::new();

/// A thread does this before it has young blocks, or touches an object. Most workers never do.
/// None if it was no use to wait, and then recording has stopped.
#[inline(always)]
pub fn join_swap() -> Option<()> {
    if !local().has_joined.get() {
        YOUNG_BLOCKS.swap.join()?;
        local().has_joined.set(true);
    }
    Some(())
}

/// Puts a recorded block in the table if `claim` agrees, or takes it off its site.
/// No `SourceWriter` may be open.
pub fn keep(block: usize, shares: &[Allocation], by: Deallocator, claim: impl FnOnce() -> bool) {
    free_surplus(BLOCKS.insert(block, shares, claim), shares, by);
}

fn free_surplus(inserted: Inserted, shares: &[Allocation], by: Deallocator) {
    match inserted {
        Inserted::Yes => {}
        Inserted::Replacing(stale) => by.free_all(&stale),
        Inserted::No => by.free_all(shares),
    }
}

/// Deals with what a context has left in the nursery.
#[inline(never)]
pub fn record_after_call(nursery: &mut Nursery, context: &Context, counter: &CallCounter) {
    if nursery.fresh() > 0 && context.kind == Kind::Call && deferral::is_allowed() {
        defer_short_lived(nursery, context, counter);
    }
    if nursery.fresh() > 0 {
        promote(nursery, context, nursery.places());
    }
    let now = counter.total();
    if !nursery.reset_if_empty() && now >= nursery.reviewed_at + DEFERRAL {
        let last = std::mem::replace(&mut nursery.reviewed_at, now);
        record_deferred(nursery, counter, last);
    }
}

#[inline(always)]
fn defer_short_lived(nursery: &mut Nursery, context: &Context, counter: &CallCounter) {
    let (may_batch, birth) = (deferral::may_batch(context.source), counter.birth(context));
    let mut places = nursery.places();
    for _ in 0..nursery.fresh() {
        let Some(place) = nursery.next_fresh(&mut places) else { break };
        let Path { key, ref stack, .. } = nursery.at(place).2.path;
        if stack.is_none() && (HINTS.is_short_lived(key) || (may_batch && nursery.has_met(key))) {
            nursery.defer(place, birth);
        }
    }
}

/// One writer for all of a call's blocks, so that they reach the ledger together.
struct Promotion<'a> {
    context: &'a Context,
    writer: Option<SourceWriter>,
    batch: Option<&'a mut Batch>,
}

impl Promotion<'_> {
    #[inline(always)]
    fn record(&mut self, Entry { size, path, .. }: &mut Entry) -> Option<Allocation> {
        let (size, batch) = (*size as u64, self.batch.as_mut().filter(|_| path.stack.is_none()));
        if let Some(allocation) = batch.and_then(|batch| batch.add(path.key, size, |_| true)) {
            return Some(allocation);
        }
        if self.writer.is_none() {
            timeline::keep_up(timeline::During::Call);
            self.writer = SourceWriter::open(self.context);
        }
        let writer = self.writer.as_mut()?;
        let allocation = writer.record(What::HOST, size, path)?;
        if let Some(sum) = self.batch.as_mut().and_then(|batch| batch.begin(path.key, allocation)) {
            writer.add_sum(sum);
        }
        Some(allocation)
    }

    fn close(&mut self) {
        if let Some((mut writer, batch)) = self.writer.take().zip(self.batch.as_mut()) {
            batch.drain().for_each(|sum| writer.add_sum(sum));
        }
    }
}

/// Records the context's blocks at these places.
#[inline(never)]
pub fn promote(nursery: &mut Nursery, context: &Context, places: Range<usize>) {
    if nursery.fresh().min(places.len()) < MANY {
        promote_into(Promotion { context, writer: None, batch: None }, nursery, places);
    } else {
        promote_many(nursery, context, places);
    }
}

/// Apart, so that only a call with many blocks has the batch on its stack.
#[inline(never)]
fn promote_many(nursery: &mut Nursery, context: &Context, places: Range<usize>) {
    let mut batch = Batch::new();
    promote_into(Promotion { context, writer: None, batch: Some(&mut batch) }, nursery, places);
}

#[inline(never)]
fn promote_into(mut promotion: Promotion, nursery: &mut Nursery, mut places: Range<usize>) {
    while let Some(place) = nursery.next_fresh(&mut places) {
        let (block, ticket, entry) = nursery.at(place);
        if YOUNG_BLOCKS.find(block) == Some(ticket) {
            let claim = || YOUNG_BLOCKS.cancel(block, ticket);
            let allocation = promotion.record(entry);
            match allocation
                .map(|allocation| (allocation, BLOCKS.insert(block, &[allocation], claim)))
            {
                Some((_, Inserted::Yes)) => {}
                Some((allocation, inserted)) => {
                    promotion.close();
                    free_surplus(
                        inserted,
                        &[allocation],
                        Deallocator::new(Some(promotion.context), 0),
                    );
                }
                None => _ = claim(),
            }
        }
        nursery.vacate(place);
    }
    promotion.close();
}

/// Records the blocks that were deferred by the thread's call number `until`.
#[inline(never)]
pub fn record_deferred(nursery: &mut Nursery, counter: &CallCounter, until: u64) {
    let places = nursery.deferred_until(until);
    if places.is_empty() {
        return;
    }
    timeline::keep_up(timeline::During::Call);
    // Other threads may be waiting for the source, so the table comes afterwards.
    let (mut allocations, mut backdater) = (Vec::with_capacity(places.len()), Backdater::default());
    allocations.extend(places.iter().map(|(place, birth)| {
        let (block, ticket, entry) = nursery.at(*place);
        YOUNG_BLOCKS.find(block).filter(|&found| found == ticket)?;
        HINTS.set_short_lived(entry.path.key, false);
        let writer = backdater.at(birth, counter.shard());
        let allocation =
            writer.and_then(|to| to.record(What::HOST, entry.size as u64, &mut entry.path));
        Some((block, ticket, allocation))
    }));
    backdater.close();
    for (block, ticket, allocation) in allocations.into_iter().flatten() {
        let claim = || YOUNG_BLOCKS.cancel(block, ticket);
        match allocation {
            Some(allocation) => keep(block, &[allocation], Deallocator::new(None, 0), claim),
            None => _ = claim(),
        }
    }
    places.into_iter().for_each(|(place, _)| _ = nursery.vacate(place));
}
