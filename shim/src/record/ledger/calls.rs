//! Counts GPU calls, and tells the time by them.

use super::tables::{push_with, record, used};
use crate::sys::PerProcess;
use gputrack_core::internal::{Moment, RowId, Tick};
use gputrack_core::ledger::records::{KINDS, MAX_ROWS, RECENT_CALLS, Row, Stripe};
use gputrack_core::report::Kind;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64};

/// Threads beyond the stripes that there are share the first, as do library loads.
const SHARED_STRIPE: usize = 0;

#[derive(bytemuck::Zeroable)]
pub struct Clock {
    /// A bit for each stripe that a thread has to itself.
    stripes_taken: AtomicU64,
    exiting: AtomicBool,
}

pub static CLOCK: PerProcess<Clock> = PerProcess::new();

pub fn mark_exiting() {
    CLOCK.exiting.store(true, Relaxed);
}

#[inline(always)]
pub fn is_exiting() -> bool {
    CLOCK.exiting.load(Relaxed)
}

fn add_stripes_to(stripe: usize) -> Option<()> {
    while used::<Stripe>() <= stripe {
        push_with(0, |_, _: &mut Stripe| ()).or((used::<Stripe>() > stripe).then_some(0))?;
    }
    Some(())
}

pub(super) fn add_shared_stripe() -> Option<()> {
    add_stripes_to(SHARED_STRIPE)
}

#[inline(always)]
fn counters(stripe: usize) -> &'static Counters {
    // SAFETY: the two have one layout, and a stripe is only ever changed atomically.
    unsafe { &*record::<Stripe>(stripe).cast() }
}

pub fn count_load(row: RowId) {
    counters(SHARED_STRIPE).calls[row.index()].fetch_add(1, Relaxed);
}

pub fn rows() -> usize {
    used::<Row>()
}

/// All GPU calls so far.
pub fn process_calls() -> u64 {
    (0..used::<Stripe>()).map(|stripe| counters(stripe).total.load(Relaxed)).sum()
}

#[inline(always)]
pub fn moment(row: RowId, serial: u32) -> Moment {
    let mut now = Moment { serial, exiting: is_exiting(), ..Moment::default() };
    let mut idle = 0;
    for counters in (0..used::<Stripe>()).map(counters) {
        idle += counters.idle.load(Relaxed);
        now.call += counters.calls[row.index() % MAX_ROWS].load(Relaxed);
        now.process_call += counters.total.load(Relaxed);
    }
    now.tick = Tick(now.process_call.saturating_sub(idle));
    // SAFETY: a row does not change once it is written.
    if KINDS.get(unsafe { (*record::<Row>(row.index())).kind } as usize) == Some(&Kind::Thread) {
        // A worker is always in the same "call" of its own.
        (now.call, now.serial) = (now.process_call.max(1), now.process_call as u32 | 1 << 31);
    }
    now
}

/// A [`Stripe`] as threads share it.
#[repr(C)]
struct Counters {
    total: AtomicU64,
    /// The calls that did not move the clock.
    idle: AtomicU64,
    reserved: [u64; 14],
    recent: [AtomicU16; RECENT_CALLS],
    calls: [AtomicU64; MAX_ROWS],
}

const _: () = assert!(size_of::<Counters>() == size_of::<Stripe>());

/// Where a thread counts its calls. It is taken once the ledger has its file.
#[derive(Default)]
pub struct Counter {
    counters: Option<&'static Counters>,
    stripe: usize,
}

impl Counter {
    #[cold]
    fn take(&mut self) -> Option<&'static Counters> {
        let taken = &CLOCK.stripes_taken;
        let first_free = |bits: u64| (bits | 1 << SHARED_STRIPE).trailing_ones();
        let before = taken
            .fetch_update(AcqRel, Acquire, |bits| Some(bits | 1u64.checked_shl(first_free(bits))?));
        self.stripe = before.map_or(SHARED_STRIPE, |bits| first_free(bits) as usize);
        add_stripes_to(self.stripe)?;
        self.counters = Some(counters(self.stripe));
        self.counters
    }

    /// Counts a call, and gives the number of those before it in this stripe.
    #[inline(always)]
    pub fn count(&mut self, row: RowId) -> Option<u64> {
        self.counters.or_else(|| self.take())?;
        self.count_known(row)
    }

    /// The same, for a thread that has counted before.
    #[inline(always)]
    pub fn count_known(&self, row: RowId) -> Option<u64> {
        let counters = self.counters?;
        self.add_one(&counters.calls[row.index() % MAX_ROWS]);
        let before = self.add_one(&counters.total);
        if is_exiting() {
            self.add_one(&counters.idle);
        }
        counters.recent[before as usize % RECENT_CALLS].store(row.0, Relaxed);
        Some(before)
    }

    /// Counts a call of a row that is no API, and so is no GPU call.
    pub fn count_run(&mut self, row: RowId) -> Option<u64> {
        let counters = self.counters.or_else(|| self.take())?;
        Some(self.add_one(&counters.calls[row.index() % MAX_ROWS]))
    }

    /// Takes the call in flight off the clock, since it has only released an object.
    #[inline(always)]
    pub fn count_release(&self) {
        self.counters.filter(|_| !is_exiting()).map(|counters| self.add_one(&counters.idle));
    }

    #[inline(always)]
    fn add_one(&self, counter: &AtomicU64) -> u64 {
        if self.stripe == SHARED_STRIPE {
            return counter.fetch_add(1, Relaxed);
        }
        let before = counter.load(Relaxed);
        counter.store(before.wrapping_add(1), Relaxed);
        before
    }

    /// This stripe's part of the clock.
    #[inline(always)]
    pub fn ticks(&self) -> u64 {
        self.total().saturating_sub(self.counters.map_or(0, |counters| counters.idle.load(Relaxed)))
    }

    #[inline(always)]
    pub fn calls(&self, row: RowId) -> u64 {
        self.counters.map_or(0, |counters| counters.calls[row.index() % MAX_ROWS].load(Relaxed))
    }

    #[inline(always)]
    pub fn total(&self) -> u64 {
        self.counters.map_or(0, |counters| counters.total.load(Relaxed))
    }

    pub fn release(self) {
        CLOCK.stripes_taken.fetch_and(!(1 << self.stripe), Release);
    }
}
