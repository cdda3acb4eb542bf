//! Counts GPU calls, and tells the time by them.

use super::tables::{push_with, record, used};
use crate::arch::{FastPath, stripe};
use crate::record::birth::Birth;
use crate::record::context::Context;
use crate::sys::{PerProcess, local, status};
use gputrack_core::internal::{MAX_STRIPES, Moment, RowId, Tick};
use gputrack_core::ledger::records::{KINDS, MAX_ROWS, RECENT_CALLS, Row, Stripe as Counts};
use gputrack_core::report::Kind;
use std::mem::offset_of;
use std::num::NonZeroU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};

/// The first stripe is for library loads, and a thread has one of the next to itself. Threads beyond
/// those are spread over the rest, so that few that run at once share one.
const LOADS_STRIPE: usize = 0;
const OWN_STRIPES: usize = u32::BITS as usize;
const SHARED_STRIPES: usize = MAX_STRIPES - OWN_STRIPES;

#[derive(bytemuck::Zeroable)]
pub struct Clock {
    /// A bit for each stripe that a thread has to itself.
    stripes_taken: AtomicU32,
    /// How many threads have had to share one.
    sharers: AtomicUsize,
    exiting: AtomicBool,
}

pub static CLOCK: PerProcess<Clock> = PerProcess::new();

pub fn mark_exiting() {
    status::bar_fast_path();
    CLOCK.exiting.store(true, Relaxed);
}

#[inline(always)]
pub fn is_exiting() -> bool {
    CLOCK.exiting.load(Relaxed)
}

fn add_stripes_to(stripe: usize) -> Option<()> {
    while used::<Counts>() <= stripe {
        push_with(0, |_, _: &mut Counts| ()).or((used::<Counts>() > stripe).then_some(0))?;
    }
    Some(())
}

pub(super) fn add_shared_stripe() -> Option<()> {
    add_stripes_to(LOADS_STRIPE)
}

#[inline(always)]
fn counters(stripe: usize) -> &'static Counters {
    // SAFETY: the two have one layout, and a stripe is only ever changed atomically.
    unsafe { &*record::<Counts>(stripe).cast() }
}

pub fn count_load(row: RowId) {
    counters(LOADS_STRIPE).calls[row.index()].fetch_add(1, Relaxed);
}

pub fn rows() -> usize {
    used::<Row>()
}

pub fn stripes() -> usize {
    used::<Counts>()
}

/// All GPU calls so far.
pub fn process_calls() -> u64 {
    (0..used::<Counts>()).map(|stripe| counters(stripe).total.load(Relaxed)).sum()
}

#[inline(always)]
pub fn moment(row: RowId, serial: u32) -> Moment {
    let mut now = Moment { serial, exiting: is_exiting(), ..Moment::default() };
    let mut idle = 0;
    for counters in (0..used::<Counts>()).map(counters) {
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

/// A stripe as threads share it.
#[repr(C)]
struct Counters {
    total: AtomicU64,
    /// The calls that did not move the clock.
    idle: AtomicU64,
    reserved: [u64; 14],
    recent: [AtomicU16; RECENT_CALLS],
    calls: [AtomicU64; MAX_ROWS],
}

const _: () = assert!(size_of::<Counters>() == size_of::<Counts>());
const _: () = assert!(
    offset_of!(Counters, total) == stripe::TOTAL
        && offset_of!(Counters, recent) == stripe::RECENT
        && offset_of!(Counters, calls) == stripe::CALLS
);

/// Where some thread counts its calls. None until the ledger has its file.
#[derive(Clone, Copy, Default)]
pub struct Stripe(Option<&'static Counters>);

impl Stripe {
    /// Its part of the clock.
    #[inline(always)]
    pub fn ticks(self) -> u64 {
        self.0.map_or(0, |own| own.total.load(Relaxed).saturating_sub(own.idle.load(Relaxed)))
    }

    #[inline(always)]
    pub fn calls(self, row: RowId) -> u64 {
        self.0.map_or(0, |counters| counters.calls[row.index() % MAX_ROWS].load(Relaxed))
    }
}

/// A thread's stripe. The count of its own calls is in its [`FastPath`].
pub struct Counter {
    stripe: Stripe,
    /// The stripe's number, if no other thread has it.
    own: Option<NonZeroU8>,
    /// The calls of the threads that had the record before, from which that count goes on.
    earlier_calls: u64,
}

impl Counter {
    pub fn resume(&self) {
        local().fast_path.calls.set(self.earlier_calls);
        local().fast_path.next_sample.set(0);
    }

    pub fn show_stripe(&self, fast_path: &FastPath) {
        fast_path.stripe.set(self.stripe.0.map_or(std::ptr::null(), std::ptr::from_ref).cast());
        fast_path.is_stripe_shared.set(self.own.is_none());
    }

    #[cold]
    fn take(&mut self) -> Option<&'static Counters> {
        let first_free = |bits: u32| (bits | 1 << LOADS_STRIPE).trailing_ones();
        let before = CLOCK
            .stripes_taken
            .fetch_update(AcqRel, Acquire, |bits| Some(bits | 1u32.checked_shl(first_free(bits))?));
        self.own = before.ok().and_then(|bits| NonZeroU8::new(first_free(bits) as u8));
        let shared = || OWN_STRIPES + CLOCK.sharers.fetch_add(1, Relaxed) % SHARED_STRIPES;
        let stripe = self.own.map_or_else(shared, |own| own.get().into());
        add_stripes_to(stripe)?;
        self.stripe = Stripe(Some(counters(stripe)));
        self.stripe.0
    }

    #[inline(always)]
    pub fn count(&mut self, row: RowId) -> Option<()> {
        self.stripe.0.or_else(|| self.take())?;
        self.count_known(row)
    }

    /// The same, for a thread that has counted before.
    #[inline(always)]
    pub fn count_known(&mut self, row: RowId) -> Option<()> {
        let counters = self.stripe.0?;
        self.add_one(&counters.calls[row.index() % MAX_ROWS]);
        let before = self.add_one(&counters.total);
        if is_exiting() {
            self.add_one(&counters.idle);
        }
        counters.recent[before as usize % RECENT_CALLS].store(row.0, Relaxed);
        local().fast_path.calls.set(self.total() + 1);
        Some(())
    }

    /// Counts a call of a row that is no API, and so is no GPU call.
    pub fn count_run(&mut self, row: RowId) -> Option<u64> {
        let counters = self.stripe.0.or_else(|| self.take())?;
        Some(self.add_one(&counters.calls[row.index() % MAX_ROWS]))
    }

    /// Takes the call in flight off the clock, since it has only released an object.
    #[inline(always)]
    pub fn count_release(&self) {
        self.stripe.0.filter(|_| !is_exiting()).map(|counters| self.add_one(&counters.idle));
    }

    #[inline(always)]
    fn add_one(&self, counter: &AtomicU64) -> u64 {
        if self.own.is_none() {
            return counter.fetch_add(1, Relaxed);
        }
        let before = counter.load(Relaxed);
        counter.store(before.wrapping_add(1), Relaxed);
        before
    }

    #[inline(always)]
    pub fn stripe(&self) -> Stripe {
        self.stripe
    }

    /// Only for the thread itself.
    #[inline(always)]
    pub fn total(&self) -> u64 {
        local().fast_path.calls.get()
    }

    /// The call in flight.
    #[inline(always)]
    pub fn birth(&self, &Context { row, serial, region, .. }: &Context) -> Birth {
        let (tick, row_call) = (self.stripe.ticks(), self.stripe.calls(row));
        Birth { thread_call: self.total(), tick, row_call, serial, row, region }
    }

    pub fn release(&mut self) {
        local().fast_path.close();
        (self.stripe, self.earlier_calls) = (Stripe::default(), self.total());
        if let Some(own) = self.own.take() {
            CLOCK.stripes_taken.fetch_and(!(1 << own.get()), Release);
        }
    }
}
