//! Counts GPU calls, and tells the time by them.

use super::tables::{push_with, record, used};
use crate::arch::{FastPath, shard};
use crate::sys::{PerProcess, local, status};
use gputrack_apis::habits::Purpose;
use gputrack_ledger::{KINDS, MAX_SOURCES, RECENT_CALLS, Shard as Counts, Source};
use gputrack_ledger::{MAX_SHARDS, Moment, SourceId, Tick};
use std::mem::offset_of;
use std::num::NonZeroU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize,
};

/// The first shard is for library loads, and a thread has one of the next to itself. Threads beyond
/// those are spread over the rest, so that few that run at once share one.
const LOADS_SHARD: usize = 0;
const OWN_SHARDS: usize = u32::BITS as usize;
const SHARED_SHARDS: usize = MAX_SHARDS - OWN_SHARDS;
/// Around one release. A longer row of them is the program's own loop.
const MOST_GUARDS: u64 = 6;

#[derive(bytemuck::Zeroable)]
pub struct Clock {
    /// A bit for each shard that a thread has to itself.
    shards_taken: AtomicU32,
    /// How many threads have had to share one.
    sharers: AtomicUsize,
    exiting: AtomicBool,
    /// Where each shard is, up to the first null. They are read for every allocation.
    shards: [AtomicPtr<Counts>; MAX_SHARDS],
    /// The [`Purpose`] of each source.
    purposes: [AtomicU8; MAX_SOURCES],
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

fn add_shards_to(shard: usize) -> Option<()> {
    while used::<Counts>() <= shard {
        push_with(0, |_, _: &mut Counts| ()).or((used::<Counts>() > shard).then_some(0))?;
    }
    (0..=shard).for_each(|index| CLOCK.shards[index].store(record(index), Release));
    Some(())
}

pub(super) fn add_shared_shard() -> Option<()> {
    add_shards_to(LOADS_SHARD)
}

#[inline(always)]
fn counters(shard: usize) -> &'static AtomicShard {
    // SAFETY: the two have one layout, and a shard is only ever changed atomically.
    unsafe { &*record::<Counts>(shard).cast() }
}

/// All that are counted in.
#[inline(always)]
fn all_shards() -> impl Iterator<Item = &'static AtomicShard> {
    // SAFETY: as in `counters`.
    CLOCK.shards.iter().map_while(|it| unsafe { it.load(Acquire).cast::<AtomicShard>().as_ref() })
}

pub fn count_load(source: SourceId) {
    counters(LOADS_SHARD).calls[source.index()].fetch_add(1, Relaxed);
}

pub fn sources() -> usize {
    used::<Source>()
}

pub fn shards() -> usize {
    used::<Counts>()
}

pub fn set_purpose(source: SourceId, purpose: Purpose) {
    CLOCK.purposes[source.index()].store(purpose as u8, Relaxed);
}

/// The calls so far of all sources with this purpose.
pub fn calls_to(purpose: Purpose) -> u64 {
    let calls = |source: usize| all_shards().map(move |it| it.calls[source].load(Relaxed));
    let has_it = |&source: &usize| CLOCK.purposes[source].load(Relaxed) == purpose as u8;
    (0..sources()).filter(has_it).flat_map(calls).sum()
}

/// All GPU calls so far.
pub fn process_calls() -> u64 {
    all_shards().map(|shard| shard.total.load(Relaxed)).sum()
}

pub fn now() -> Tick {
    Tick(all_shards().map(|shard| Shard(Some(shard)).ticks()).sum())
}

#[inline(always)]
pub fn moment(source: SourceId, serial: u32) -> Moment {
    let mut now = Moment { serial, exiting: is_exiting(), ..Moment::default() };
    let mut idle = 0;
    for counters in all_shards() {
        idle += counters.idle.load(Relaxed);
        now.call += counters.calls[source.index() % MAX_SOURCES].load(Relaxed);
        now.process_call += counters.total.load(Relaxed);
    }
    now.tick = Tick(now.process_call.saturating_sub(idle));
    // SAFETY: a source does not change once it is written.
    let kind = KINDS.get(unsafe { (*record::<Source>(source.index())).kind } as usize);
    if kind.is_some_and(|kind| kind.follows_all_calls()) {
        // A worker is always in the same "call" of its own.
        (now.call, now.serial) = (now.process_call.max(1), now.process_call as u32 | 1 << 31);
    }
    now
}

/// A shard as threads share it.
#[repr(C)]
struct AtomicShard {
    total: AtomicU64,
    /// The calls that did not move the clock.
    idle: AtomicU64,
    reserved: [u64; 14],
    recent: [AtomicU16; RECENT_CALLS],
    calls: [AtomicU64; MAX_SOURCES],
}

const _: () = assert!(size_of::<AtomicShard>() == size_of::<Counts>());
const _: () = assert!(
    offset_of!(AtomicShard, total) == shard::TOTAL
        && offset_of!(AtomicShard, recent) == shard::RECENT
        && offset_of!(AtomicShard, calls) == shard::CALLS
);

/// A copy of a shard that threads may be counting in.
///
/// # Safety
/// It must be one of the ledger's.
pub(super) unsafe fn load_shard(shard: *mut Counts) -> Counts {
    // SAFETY: the two have one layout, and a shard is only ever changed atomically.
    let shard = unsafe { &*shard.cast::<AtomicShard>() };
    let mut copy: Counts = bytemuck::Zeroable::zeroed();
    (copy.total, copy.reserved[0]) = (shard.total.load(Relaxed), shard.idle.load(Relaxed));
    copy.recent.iter_mut().zip(&shard.recent).for_each(|(to, from)| *to = from.load(Relaxed));
    copy.calls.iter_mut().zip(&shard.calls).for_each(|(to, from)| *to = from.load(Relaxed));
    copy
}

/// Where some thread counts its calls. None until the ledger has its file.
#[derive(Clone, Copy, Default)]
pub struct Shard(Option<&'static AtomicShard>);

impl Shard {
    /// A thread has one from its first GPU call until it ends.
    pub fn is_taken(self) -> bool {
        self.0.is_some()
    }

    /// Its part of the clock.
    #[inline(always)]
    fn ticks(self) -> u64 {
        self.0.map_or(0, |own| own.total.load(Relaxed).saturating_sub(own.idle.load(Relaxed)))
    }

    #[inline(always)]
    pub fn calls(self, source: SourceId) -> u64 {
        self.0.map_or(0, |counters| counters.calls[source.index() % MAX_SOURCES].load(Relaxed))
    }
}

/// A thread's shard. The count of its own calls is in its [`FastPath`].
pub struct CallCounter {
    shard: Shard,
    /// The shard's number, if no other thread has it.
    own: Option<NonZeroU8>,
    /// The calls of the threads that had the record before, from which that count goes on.
    earlier_calls: u64,
}

impl CallCounter {
    pub fn resume(&self) {
        local().fast_path.calls.set(self.earlier_calls);
        local().fast_path.next_sample.set(0);
    }

    pub fn show_shard(&self, fast_path: &FastPath) {
        fast_path.shard.set(self.shard.0.map_or(std::ptr::null(), std::ptr::from_ref).cast());
        fast_path.is_shard_shared.set(self.own.is_none());
    }

    #[cold]
    fn take(&mut self) -> Option<&'static AtomicShard> {
        let first_free = |bits: u32| (bits | 1 << LOADS_SHARD).trailing_ones();
        let before = CLOCK
            .shards_taken
            .fetch_update(AcqRel, Acquire, |bits| Some(bits | 1u32.checked_shl(first_free(bits))?));
        self.own = before.ok().and_then(|bits| NonZeroU8::new(first_free(bits) as u8));
        let shared = || OWN_SHARDS + CLOCK.sharers.fetch_add(1, Relaxed) % SHARED_SHARDS;
        let shard = self.own.map_or_else(shared, |own| own.get().into());
        add_shards_to(shard)?;
        self.shard = Shard(Some(counters(shard)));
        self.shard.0
    }

    #[inline(always)]
    pub fn count(&mut self, source: SourceId) -> Option<()> {
        self.shard.0.or_else(|| self.take())?;
        self.count_known(source)
    }

    /// The same, for a thread that has counted before.
    #[inline(always)]
    pub fn count_known(&mut self, source: SourceId) -> Option<()> {
        let counters = self.shard.0?;
        self.add_one(&counters.calls[source.index() % MAX_SOURCES]);
        let before = self.add_one(&counters.total);
        if is_exiting() {
            self.add_one(&counters.idle);
        }
        counters.recent[before as usize % RECENT_CALLS].store(source.0, Relaxed);
        local().fast_path.calls.set(self.total() + 1);
        Some(())
    }

    /// Counts a call of a source that is no API, and so is no GPU call.
    pub fn count_run(&mut self, source: SourceId) -> Option<u64> {
        let counters = self.shard.0.or_else(|| self.take())?;
        Some(self.add_one(&counters.calls[source.index() % MAX_SOURCES]))
    }

    /// Moves the clock on for work whose GPU calls may not be seen.
    pub fn count_unseen(&mut self, source: SourceId) -> Option<()> {
        let counters = self.shard.0.or_else(|| self.take())?;
        let before = self.add_one(&counters.total);
        counters.recent[before as usize % RECENT_CALLS].store(source.0, Relaxed);
        Some(())
    }

    /// Takes the call in flight off the clock, since it has only released an object. So it does with
    /// the guards that led up to it, where the shard has no other thread's calls.
    #[inline(always)]
    pub fn count_release(&self) {
        let Some(counters) = self.shard.0.filter(|_| !is_exiting()) else { return };
        self.add_one(&counters.idle);
        let is_guard = |call: u64| {
            let source = counters.recent[call as usize % RECENT_CALLS].load(Relaxed);
            CLOCK.purposes[usize::from(source) % MAX_SOURCES].load(Relaxed) == Purpose::Guard as u8
        };
        let mut call = self.own.map_or(0, |_| counters.total.load(Relaxed).saturating_sub(1));
        let first = call.saturating_sub(MOST_GUARDS);
        while call > first && is_guard(call - 1) {
            self.add_one(&counters.idle);
            call -= 1;
        }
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
    pub fn shard(&self) -> Shard {
        self.shard
    }

    /// Only for the thread itself.
    #[inline(always)]
    pub fn total(&self) -> u64 {
        local().fast_path.calls.get()
    }

    pub fn release(&mut self) {
        local().fast_path.close();
        (self.shard, self.earlier_calls) = (Shard::default(), self.total());
        if let Some(own) = self.own.take() {
            CLOCK.shards_taken.fetch_and(!(1 << own.get()), Release);
        }
    }
}
