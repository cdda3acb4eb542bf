//! A heap block's life: born in the nursery, charged if it outlives its call, refunded when freed.

use super::STATE;
use super::blocks::{Inserted, MAX_SHARES, Shared, Shares};
use super::call_path::{self, Path};
use super::charge::Charge;
use super::lingering;
use super::nursery::{Birth, Ticket};
use super::sites::{self, Account, What};
use super::thread::Thread;
use crate::arch::Registers;
use gputrack_core::report::Kind;
use std::ops::Range;

/// A block on its way through realloc.
#[derive(Clone, Copy)]
pub enum Detached {
    Young { size: usize },
    Old(Shares),
}

#[inline(always)]
pub fn may_be_tracked(block: usize) -> bool {
    super::ledger::exists() && (STATE.young.find(block).is_some() || STATE.blocks.may_hold(block))
}

#[inline(always)]
pub fn allocated(block: usize, size: usize, caller: Registers) -> Option<()> {
    let thread = Thread::existing()?;
    thread.locate(caller)?;
    let context = thread.contexts.current();
    let (key, callers) = call_path::identify(context, caller);
    if context.kind != Kind::Thread
        && !call_path::may_want_stack(key)
        && !thread.nursery.is_full()
        && let Ok(entry) = thread.nursery.admit(&STATE.young, block)
    {
        (entry.size, entry.path.key, entry.path.callers) = (size, key, callers);
        return Some(());
    }
    allocated_slowly(thread, block, size, caller.ip, caller.sp, caller.fp)
}

/// The registers come apart so that the quick path need not put them in memory.
#[inline(never)]
fn allocated_slowly(
    thread: &mut Thread,
    block: usize,
    size: usize,
    ip: usize,
    sp: usize,
    fp: usize,
) -> Option<()> {
    let mut path = Path::trace(thread, thread.contexts.current(), Registers { ip, sp, fp });
    // `operator new` and the malloc inside it both report the same block.
    if let Some(ticket) = STATE.young.find(block) {
        release_young(block, ticket);
    }
    // A worker is always in its "call", so nothing would ever empty its nursery.
    if thread.contexts.current().kind != Kind::Thread {
        if thread.nursery.is_full() {
            lingering::expel(thread, u64::MAX);
            promote(thread, thread.nursery.places(), false);
            thread.nursery.reset_if_empty();
        }
        let owner = thread.nursery.owner;
        for _ in 0..2 {
            match thread.nursery.admit(&STATE.young, block) {
                Ok(entry) => {
                    (entry.size, entry.path) = (size, path);
                    return Some(());
                }
                Err(other) if other.owner() == owner => {
                    promote(thread, other.place()..other.place() + 1, false)
                }
                Err(_) => break,
            }
        }
    }
    let charge =
        Account::open(thread.contexts.current())?.charge(What::HOST, size as u64, &mut path)?;
    keep(block, &[charge], || true);
    Some(())
}

/// Puts a charged block in the shared table, or refunds it. No account may be open.
pub(super) fn keep(block: usize, shares: &[Charge], claim: impl FnOnce() -> bool) {
    match STATE.blocks.insert(block, shares, claim) {
        Inserted::Yes => {}
        Inserted::Replacing(stale) => refund(&stale, 0),
        Inserted::No => refund(shares, 0),
    }
}

fn refund(shares: &[Charge], caller: usize) {
    shares.iter().for_each(|&share| sites::refund(share, caller));
}

/// Deals with what the current context has left in the nursery.
#[inline(never)]
pub fn settle(thread: &mut Thread) {
    if thread.nursery.fresh > 0 {
        promote(thread, thread.nursery.places(), thread.contexts.current().kind == Kind::Call);
    }
    if !thread.nursery.reset_if_empty() {
        lingering::review(thread);
    }
}

fn promote(thread: &mut Thread, places: Range<usize>, may_linger: bool) {
    let Thread { nursery, contexts, counter, .. } = thread;
    let context = contexts.current();
    // One account for all of them, so that a call's blocks reach the ledger together.
    let mut account = None;
    for place in places {
        if nursery.fresh == 0 {
            break;
        }
        let Some((block, ticket, entry)) = nursery.fresh_at(place) else { continue };
        if may_linger && STATE.short_lived.has(entry.path.key) && entry.path.stack.is_none() {
            let row = context.row;
            nursery.let_linger(
                place,
                Birth { thread_call: counter.total(), row_call: counter.calls(row), row },
            );
            continue;
        }
        if STATE.young.find(block) == Some(ticket) {
            if account.is_none() {
                account = Account::open(context);
            }
            let claim = || STATE.young.cancel(block, ticket);
            let charge = account
                .as_mut()
                .and_then(|open| open.charge(What::HOST, entry.size as u64, &mut entry.path));
            match charge.map(|charge| (charge, STATE.blocks.insert(block, &[charge], claim))) {
                Some((_, Inserted::Yes)) => {}
                Some((charge, inserted)) => {
                    account = None;
                    refund(
                        if let Inserted::Replacing(stale) = &inserted {
                            stale
                        } else {
                            std::slice::from_ref(&charge)
                        },
                        0,
                    );
                }
                None => _ = claim(),
            }
        }
        nursery.vacate(place);
    }
}

/// The block's size if it is this thread's, and 0 if another's. None if it has just been promoted.
#[inline(always)]
fn release_young(block: usize, ticket: Ticket) -> Option<usize> {
    match Thread::existing().filter(|thread| thread.nursery.owner == ticket.owner()) {
        Some(thread) => Some(thread.nursery.dismiss(&STATE.young, block, ticket)),
        None => STATE.young.cancel(block, ticket).then_some(0),
    }
}

#[inline(always)]
pub fn detach(block: usize) -> Option<Detached> {
    match STATE.young.find(block).and_then(|ticket| release_young(block, ticket)) {
        Some(size) => Some(Detached::Young { size }),
        None => STATE.blocks.take(block).map(Detached::Old),
    }
}

#[inline(always)]
pub fn freed(block: usize, caller: usize) -> Option<()> {
    match STATE.young.find(block).and_then(|ticket| release_young(block, ticket)) {
        Some(_) => Some(()),
        None => freed_old(block, caller),
    }
}

#[inline(never)]
fn freed_old(block: usize, caller: usize) -> Option<()> {
    match STATE.blocks.take_whole(block)? {
        Ok(charge) => sites::refund(charge, caller),
        Err(Shared) => refund(&STATE.blocks.take(block)?, caller),
    }
    Some(())
}

pub fn discard(old: Detached, caller: usize) -> Option<()> {
    if let Detached::Old(shares) = old {
        refund(&shares, caller);
    }
    Some(())
}

/// Tracks a block again after realloc; `size` is None where that failed. What it had stays with
/// those who were charged for it, and an increase goes to the call that reallocated.
pub fn reattach(old: Detached, block: usize, size: Option<usize>, caller: Registers) -> Option<()> {
    let mut shares = match old {
        Detached::Young { size: 0 } if size.is_none() => return None,
        Detached::Young { size: old_size } => {
            return allocated(block, size.unwrap_or(old_size), caller);
        }
        Detached::Old(shares) => shares,
    };
    let old_size: u64 = shares.iter().map(|share| share.size()).sum();
    let size = size.map_or(old_size, |size| size as u64);
    let mut surplus = old_size.saturating_sub(size);
    for share in shares.iter_mut().rev() {
        let part = share.split_off(surplus);
        surplus -= part.size();
        if part.size() > 0 {
            sites::refund(part, caller.ip);
        }
    }
    if size > old_size {
        grow(&mut shares, size - old_size, caller);
    }
    keep(block, &shares, || true);
    Some(())
}

fn grow(shares: &mut Shares, increase: u64, caller: Registers) {
    let charged = Thread::existing().and_then(|thread| {
        let context = thread.context_of(caller)?;
        let path = Path::trace(thread, &context, caller);
        Some((context, Account::open(&context)?.site(What::HOST, &path)?, path))
    });
    let site = charged.as_ref().map(|charged| charged.1);
    let same = shares.iter().position(|share| share.site() == site);
    // With no room for another share, the latest is merged into this one.
    let merged = same
        .or((shares.len() == MAX_SHARES).then_some(MAX_SHARES - 1))
        .map(|index| shares.remove(index));
    merged.into_iter().for_each(|share| sites::refund(share, caller.ip));
    let size = increase + merged.map_or(0, Charge::size);
    let what = What { is_block: merged.is_some_and(Charge::is_block), ..What::HOST };
    let charge = charged
        .and_then(|(context, _, mut path)| Account::open(&context)?.charge(what, size, &mut path));
    shares.push(charge.unwrap_or(Charge::to_nobody(size)));
}
