//! The address ranges that GPU calls have mapped, libraries that they loaded among them, and the
//! large ones outside calls.

use crate::arch::Registers;
use crate::record::calls::threads;
use crate::record::outside;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::call_path::{Caller, Path};
use crate::record::sites::{SourceWriter, What};
use crate::sys::{Lock, PerProcess, pages};
use gputrack_report::Resource;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const MAPPED: What = What::of(Resource::Mapped);

/// By start; a range is as long as its allocation, which is what was asked for.
type Ranges = BTreeMap<usize, Allocation>;

#[derive(bytemuck::Zeroable)]
pub struct Mappings {
    any: AtomicBool,
    ranges: Lock<Ranges>,
}

pub(crate) static MAPPINGS: PerProcess<Mappings> = PerProcess::new();

pub fn any_tracked() -> bool {
    MAPPINGS.any.load(Relaxed)
}

/// Those that GPU calls have mapped.
pub fn ranges() -> Vec<Range<usize>> {
    let ranges = MAPPINGS.ranges.lock();
    let all = ranges.iter().flat_map(|ranges| ranges.iter());
    let all = all.filter(|(_, allocation)| !outside::owns(**allocation));
    all.map(|(&start, allocation)| start..start + allocation.size() as usize).collect()
}

fn insert(start: usize, allocation: Allocation) -> Option<()> {
    MAPPINGS.any.store(true, Relaxed);
    let stale = MAPPINGS.ranges.lock()?.insert(start, allocation);
    threads::deallocator(0).free_all(stale.as_slice());
    Some(())
}

fn record(range: Range<usize>, what: What, caller: Registers) -> Option<()> {
    insert(range.start, threads::with(|thread| thread.record(what, range.len() as u64, caller))?)
}

/// None outside GPU calls.
pub fn note(range: Range<usize>, caller: Registers) -> Option<()> {
    record(range, MAPPED, caller)
}

pub fn note_outside(range: Range<usize>, caller: Registers) -> Option<()> {
    insert(range.start, outside::record(Resource::Mapped, range.len() as u64, caller)?)
}

/// The loader maps without going through mmap's symbol, so the scan tells of its work.
pub fn note_library(span: Range<usize>) -> Option<()> {
    let allocation = threads::with(|thread| {
        let context = thread.contexts.last()?;
        let caller = Caller::of_call(None, &thread.memory, context, &mut thread.recent_walks);
        let mut path = Path::of_call(&thread.memory, context, Resource::Mapped, caller);
        SourceWriter::open(context)?.record(MAPPED, span.len() as u64, &mut path)
    })?;
    insert(span.start, allocation)
}

/// Takes whatever lies in the pages of `range` out of the table.
fn cut(range: Range<usize>, mut piece: impl FnMut(usize, Allocation)) -> Option<()> {
    let end = range.end.checked_next_multiple_of(pages::size())?;
    let mut ranges = MAPPINGS.ranges.lock().filter(|_| !range.is_empty())?;
    loop {
        let (&start, _) = ranges
            .range(..end)
            .next_back()
            .filter(|(start, allocation)| **start + allocation.size() as usize > range.start)?;
        let mut allocation = ranges.remove(&start)?;
        let tail =
            allocation.split_off((start + allocation.size() as usize).saturating_sub(end) as u64);
        if tail.size() > 0 && start >= range.start {
            // The block is counted with the part that stays.
            let gone = allocation.split_off(allocation.size());
            ranges.insert(end, allocation.grown_by(tail.size()));
            piece(start, gone);
            continue;
        }
        ranges.extend((tail.size() > 0).then_some((end, tail)));
        if start >= range.start {
            piece(start, allocation);
        } else {
            piece(
                range.start,
                allocation.split_off(allocation.size() - (range.start - start) as u64),
            );
            ranges.insert(start, allocation);
        }
    }
}

pub fn forget(range: Range<usize>, caller: usize) -> Option<()> {
    cut(range, |_, allocation| threads::deallocator(caller).free(allocation))
}

/// After mremap. What was recorded moves along, and an increase goes to the call that asked for it.
pub fn moved(old: Range<usize>, new: Range<usize>, caller: Registers) -> Option<()> {
    let (mut pieces, by) = (Vec::new(), threads::deallocator(caller.ip));
    cut(old.clone(), |start, allocation| pieces.push((start - old.start, allocation)));
    forget(new.clone(), caller.ip);
    if let [(0, allocation)] = pieces[..]
        && outside::owns(allocation)
    {
        by.free(allocation);
        return note_outside(new, caller);
    }
    for (offset, mut allocation) in pieces {
        let surplus = (offset + allocation.size() as usize).saturating_sub(new.len()) as u64;
        if surplus >= allocation.size() {
            by.free(allocation);
            continue;
        }
        if surplus > 0 {
            by.free(allocation.split_off(surplus));
        }
        insert(new.start + offset, allocation);
    }
    let increase = Some(new.start + old.len()..new.end).filter(|range| !range.is_empty())?;
    record(increase, What { is_block: false, ..MAPPED }, caller)
}
