//! Charges the heap blocks that outlive their call, and moves them from the nursery to the table.
//!
//! Some are known to die soon after: an event's, a graph node's. Once a site has emptied often
//! enough, its charges are *deferred*: the blocks stay in the nursery, and cost the ledger nothing.
//! One that is still there some calls later is charged after all, under the call number that it was
//! born with, and its site has to earn the favour again. A site that leaks never empties, so its
//! blocks are always charged at once.

use super::blocks::{Blocks, Inserted};
use super::call_path::HINTS;
use super::charge::Charge;
use super::context::Context;
use super::ledger::Counter;
use super::nursery::{Birth, Entry, Nursery, Young};
use super::sites::{Account, Ago, Refunder, What};
use crate::sys::PerProcess;
use gputrack_core::report::Kind;
use std::ops::Range;

/// A charge is deferred for between one and two times this many of its thread's calls.
const DEFERRAL: u64 = 32;

pub static YOUNG: PerProcess<Young> = PerProcess::new();
pub static BLOCKS: PerProcess<Blocks> = PerProcess::new();

/// Puts a charged block in the table if `claim` agrees, or refunds it. No account may be open.
pub fn keep(block: usize, shares: &[Charge], by: Refunder, claim: impl FnOnce() -> bool) {
    refund_surplus(BLOCKS.insert(block, shares, claim), shares, by);
}

fn refund_surplus(inserted: Inserted, shares: &[Charge], by: Refunder) {
    match inserted {
        Inserted::Yes => {}
        Inserted::Replacing(stale) => by.refund_all(&stale),
        Inserted::No => by.refund_all(shares),
    }
}

/// Deals with what a context has left in the nursery.
#[inline(never)]
pub fn charge_after_call(nursery: &mut Nursery, context: &Context, counter: &Counter) {
    if nursery.fresh > 0 {
        let birth = (context.kind == Kind::Call).then(|| Birth {
            thread_call: counter.total(),
            thread_tick: counter.ticks(),
            row_call: counter.calls(context.row),
            row: context.row,
            region: context.region,
        });
        promote(nursery, context, nursery.places(), birth);
    }
    let now = counter.total();
    if !nursery.reset_if_empty() && now >= nursery.reviewed_at + DEFERRAL {
        let last = std::mem::replace(&mut nursery.reviewed_at, now);
        charge_deferred(nursery, counter, last);
    }
}

/// Charges the context's blocks at these places. With a `birth`, short-lived ones are deferred.
pub fn promote(
    nursery: &mut Nursery,
    context: &Context,
    places: Range<usize>,
    birth: Option<Birth>,
) {
    // One account for all of them, so that a call's blocks reach the ledger together.
    let mut account = None;
    for place in places {
        if nursery.fresh == 0 {
            break;
        }
        let is_fresh = |found: &(_, _, &mut Entry)| found.2.birth.thread_call == 0;
        let Some((block, ticket, entry)) = nursery.at(place).filter(is_fresh) else { continue };
        if let Some(birth) = birth
            && HINTS.is_short_lived(entry.path.key)
            && entry.path.stack.is_none()
        {
            nursery.defer(place, birth);
            continue;
        }
        if YOUNG.find(block) == Some(ticket) {
            if account.is_none() {
                account = Account::open(context);
            }
            let claim = || YOUNG.cancel(block, ticket);
            let charge = account
                .as_mut()
                .and_then(|open| open.charge(What::HOST, entry.size as u64, &mut entry.path));
            match charge.map(|charge| (charge, BLOCKS.insert(block, &[charge], claim))) {
                Some((_, Inserted::Yes)) => {}
                Some((charge, inserted)) => {
                    account = None;
                    refund_surplus(inserted, &[charge], Refunder::new(Some(context), 0));
                }
                None => _ = claim(),
            }
        }
        nursery.vacate(place);
    }
}

/// Charges the blocks that were deferred by the thread's call number `until`.
#[inline(never)]
pub fn charge_deferred(nursery: &mut Nursery, counter: &Counter, until: u64) {
    for place in nursery.deferred_until(until) {
        let Some((block, ticket, entry)) = nursery.at(place) else { continue };
        if YOUNG.find(block) == Some(ticket) {
            HINTS.set_short_lived(entry.path.key, false);
            let Birth { row, region, row_call, thread_call, thread_tick } = entry.birth;
            let ago = Ago {
                calls: counter.calls(row).saturating_sub(row_call),
                process_calls: counter.total().saturating_sub(thread_call),
                ticks: counter.ticks().saturating_sub(thread_tick),
            };
            let charge = Account::backdated(row, region, thread_call as u32, ago)
                .and_then(|mut open| open.charge(What::HOST, entry.size as u64, &mut entry.path));
            let claim = || YOUNG.cancel(block, ticket);
            match charge {
                Some(charge) => keep(block, &[charge], Refunder::new(None, 0), claim),
                None => _ = claim(),
            }
        }
        nursery.vacate(place);
    }
}
