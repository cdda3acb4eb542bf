//! The address ranges that GPU calls have mapped, libraries that they loaded among them, and the
//! large ones outside calls.

use super::call_path::Path;
use super::charge::Charge;
use super::sites::{Account, What};
use super::{outside, threads};
use crate::arch::Registers;
use crate::sys::{Lock, PerProcess, pages};
use gputrack_report::Resource;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const MAPPED: What = What::of(Resource::Mapped);

/// By start; a range is as long as its charge, which is what was asked for.
type Ranges = BTreeMap<usize, Charge>;

#[derive(bytemuck::Zeroable)]
pub struct Mappings {
    any: AtomicBool,
    ranges: Lock<Ranges>,
}

pub(super) static MAPPINGS: PerProcess<Mappings> = PerProcess::new();

pub fn any_tracked() -> bool {
    MAPPINGS.any.load(Relaxed)
}

/// Those that GPU calls have mapped.
pub fn ranges() -> Vec<Range<usize>> {
    let ranges = MAPPINGS.ranges.lock();
    let all = ranges.iter().flat_map(|ranges| ranges.iter());
    let all = all.filter(|(_, charge)| !outside::owns(**charge));
    all.map(|(&start, charge)| start..start + charge.size() as usize).collect()
}

fn insert(start: usize, charge: Charge) -> Option<()> {
    MAPPINGS.any.store(true, Relaxed);
    let stale = MAPPINGS.ranges.lock()?.insert(start, charge);
    threads::refunder(0).refund_all(stale.as_slice());
    Some(())
}

fn charge(range: Range<usize>, what: What, caller: Registers) -> Option<()> {
    insert(range.start, threads::with(|thread| thread.charge(what, range.len() as u64, caller))?)
}

/// None outside GPU calls.
pub fn note(range: Range<usize>, caller: Registers) -> Option<()> {
    charge(range, MAPPED, caller)
}

pub fn note_outside(range: Range<usize>, caller: Registers) -> Option<()> {
    insert(range.start, outside::charge(Resource::Mapped, range.len() as u64, caller)?)
}

/// The loader maps without going through mmap's symbol, so the scan tells of its work.
pub fn note_library(span: Range<usize>) -> Option<()> {
    let charge = threads::with(|thread| {
        let context = thread.contexts.last()?;
        let line = Path::line_for(None, &thread.memory, context);
        let mut path = Path::of_call(&thread.memory, context, Resource::Mapped, line);
        Account::open(context)?.charge(MAPPED, span.len() as u64, &mut path)
    })?;
    insert(span.start, charge)
}

/// Takes whatever lies in the pages of `range` out of the table.
fn cut(range: Range<usize>, mut piece: impl FnMut(usize, Charge)) -> Option<()> {
    let end = range.end.checked_next_multiple_of(pages::size())?;
    let mut ranges = MAPPINGS.ranges.lock().filter(|_| !range.is_empty())?;
    loop {
        let (&start, _) = ranges
            .range(..end)
            .next_back()
            .filter(|(start, charge)| **start + charge.size() as usize > range.start)?;
        let mut charge = ranges.remove(&start)?;
        let tail = charge.split_off((start + charge.size() as usize).saturating_sub(end) as u64);
        if tail.size() > 0 && start >= range.start {
            // The block is counted with the part that stays.
            let gone = charge.split_off(charge.size());
            ranges.insert(end, charge.grown_by(tail.size()));
            piece(start, gone);
            continue;
        }
        ranges.extend((tail.size() > 0).then_some((end, tail)));
        if start >= range.start {
            piece(start, charge);
        } else {
            piece(range.start, charge.split_off(charge.size() - (range.start - start) as u64));
            ranges.insert(start, charge);
        }
    }
}

pub fn forget(range: Range<usize>, caller: usize) -> Option<()> {
    cut(range, |_, charge| threads::refunder(caller).refund(charge))
}

/// After mremap. What was charged moves along, and an increase goes to the call that asked for it.
pub fn moved(old: Range<usize>, new: Range<usize>, caller: Registers) -> Option<()> {
    let (mut pieces, by) = (Vec::new(), threads::refunder(caller.ip));
    cut(old.clone(), |start, charge| pieces.push((start - old.start, charge)));
    forget(new.clone(), caller.ip);
    if let [(0, charge)] = pieces[..]
        && outside::owns(charge)
    {
        by.refund(charge);
        return note_outside(new, caller);
    }
    for (offset, mut charge) in pieces {
        let surplus = (offset + charge.size() as usize).saturating_sub(new.len()) as u64;
        if surplus >= charge.size() {
            by.refund(charge);
            continue;
        }
        if surplus > 0 {
            by.refund(charge.split_off(surplus));
        }
        insert(new.start + offset, charge);
    }
    let increase = Some(new.start + old.len()..new.end).filter(|range| !range.is_empty())?;
    charge(increase, What { is_block: false, ..MAPPED }, caller)
}
