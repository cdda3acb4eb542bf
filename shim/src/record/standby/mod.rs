//! Decides when a process that was started in standby records in full.
//!
//! It does for a stretch from its first GPU call on, and then whenever a total has kept rising, an
//! allocation has failed or a user has asked. The shim has no thread, so whichever thread finds a
//! reading due takes it.

mod rise;

use self::rise::{HOUR, Watch};
use super::{ledger, levels, sites};
use crate::sys::{Lock, PerProcess, local, nanoseconds, on_side_stack};
use crate::{python, settings};
use bytemuck::Zeroable;
use gputrack_ledger::standby::{ByTotal, RECORDS_TO_WAKE, Standby, Stretch, Total};
use gputrack_ledger::{Site, Tick};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};

/// A stretch lasts this many readings at least. For a slow rise it lasts until that has come to
/// [`WANTED_RISES`] of the least, as long as no more than one part in [`SHARE`] of the run is recorded.
const SHORTEST: u64 = 12;
const WANTED_RISES: u64 = 8;
const SHARE: u64 = 25;
/// It may last this many times as long while new blocks take the place of older ones.
const LONGER: u64 = 4;
/// A wait between two readings counts for this many intervals of work at most.
const LONGEST_WORK: u64 = 10;
/// A thread looks whether the process is still in standby after this many plain calls.
pub const CALLS_TO_SKIP: u32 = 32;

#[derive(Zeroable)]
pub struct Switch {
    is_on: AtomicBool,
    has_calls: AtomicBool,
    /// The next reading, by the monotonic clock. 0 for a process that never stands by.
    due: AtomicU64,
    /// The clock half-way through the stretch so far.
    middle: AtomicU64,
    /// The failed allocations that were no retries.
    pub failures: AtomicI64,
    state: Lock<State>,
}

/// Times are nanoseconds since the program started.
#[derive(Default)]
struct State {
    interval: u64,
    read_at: u64,
    /// Leaves out the times in which there was no GPU call.
    work: u64,
    watches: ByTotal<Watch>,
    failures: i64,
    stretch: Stretch,
    stretches: u64,
    /// The length of those that have ended.
    recorded: u64,
    ends_at: u64,
    bury_at: u64,
    /// Each reading in this stretch, with what retired sites had given up by then.
    readings: Vec<(u64, Tick, ByTotal<u64>)>,
}

pub static SWITCH: PerProcess<Switch> = PerProcess::new();

#[inline(always)]
pub fn is_on() -> bool {
    SWITCH.is_on.load(Relaxed)
}

/// Whether a site has had no birth of late. What it gives up may only be moving to another.
#[inline(always)]
pub fn has_retired(site: &Site) -> bool {
    site.counters.last_birth.0 <= SWITCH.middle.load(Relaxed)
}

/// At the first GPU call.
pub fn begin() -> Option<()> {
    let settings = settings::get()?;
    let (interval, mut state) = (settings.options.standby?.as_nanos() as u64, SWITCH.state.lock()?);
    let now = nanoseconds(libc::CLOCK_MONOTONIC);
    (state.interval, state.read_at) = (interval, now.saturating_sub(settings.started));
    ledger::push(&[Standby { time: state.read_at, ..Standby::zeroed() }])?;
    state.wake(0)?;
    SWITCH.due.store(now + interval, Relaxed);
    Some(())
}

/// Whether it has just woken or begun to stand by. `now` is by the monotonic clock.
#[inline(always)]
pub fn keep_up(now: u64, is_in_call: bool) -> bool {
    let due = SWITCH.due.load(Relaxed);
    if due == 0 {
        return false;
    }
    if is_in_call && !SWITCH.has_calls.load(Relaxed) {
        SWITCH.has_calls.store(true, Relaxed);
    }
    let has_switched = now >= due && read_if_due(now) == Some(true);
    if !is_on() {
        local().fast_path.skips.set(0);
    }
    has_switched
}

/// How many records a total has set in a row.
pub fn records(total: Total) -> u64 {
    SWITCH.state.lock().map_or(0, |state| state.watches[total as usize].rise.records)
}

#[cold]
fn read_if_due(now: u64) -> Option<bool> {
    // A teardown says nothing of the work.
    (!ledger::is_exiting() && !python::is_shutting_down()).then_some(())?;
    on_side_stack(|| {
        let mut state = SWITCH.state.lock().filter(|_| now >= SWITCH.due.load(Relaxed))?;
        let (now, was_on) = (nanoseconds(libc::CLOCK_MONOTONIC), is_on());
        SWITCH.due.store(now + state.interval, Relaxed);
        state.read(now.saturating_sub(settings::get()?.started))?;
        Some(is_on() != was_on)
    })?
}

impl State {
    fn read(&mut self, now: u64) -> Option<()> {
        let waited = now.saturating_sub(std::mem::replace(&mut self.read_at, now));
        if SWITCH.has_calls.swap(false, Relaxed) {
            self.work += waited.min(LONGEST_WORK * self.interval);
        }
        let (lowest, retired) = levels::take_totals();
        for ((watch, level), total) in self.watches.iter_mut().zip(lowest).zip(Total::ALL) {
            watch.read(level, total.least_rise(), [self.work, now], self.interval);
        }
        let record = ledger::record::<Standby>(0);
        // SAFETY: the record changes only under that lock, but for its first word, which is used atomically.
        let is_called = ledger::with_lock(|| unsafe {
            ((*record).time, (*record).rises) = (now, self.watches.map(|watch| watch.rise));
            AtomicU64::from_ptr(&raw mut (*record).is_called).swap(0, Relaxed) != 0
        })?;
        if is_on() {
            self.bury_if_due(lowest);
            return self.wanted_length(is_called).map_or(Some(()), |length| self.wake(length));
        }
        if is_called {
            self.ends_at = self.ends_at.max(now + SHORTEST * self.interval);
        }
        self.readings.push((now, ledger::now(), retired));
        self.go_on()
    }

    /// The clock stands still, so a recorded block that is freed now looks like one that a teardown has
    /// freed. It is not, if the work goes on and no total has collapsed.
    fn bury_if_due(&mut self, lowest: ByTotal<u64>) {
        let is_whole =
            self.watches.iter().zip(lowest).all(|(watch, level)| !watch.has_fallen(level));
        if self.work >= self.bury_at && is_whole {
            self.bury_at = self.work + self.interval.max((self.read_at - self.stretch.ended) / 2);
            sites::bury_released();
        }
    }

    /// None if there is no cause to wake. Each stretch makes the rest after it a little longer.
    fn wanted_length(&self, is_called: bool) -> Option<u64> {
        let is_rested = self.read_at >= self.stretch.ended + self.stretches * self.interval;
        let rising = self.watches.iter().zip(Total::ALL);
        let lengths = rising.filter(|it| it.0.records >= RECORDS_TO_WAKE).map(|(watch, total)| {
            let wanted = u128::from(WANTED_RISES * total.least_rise()) * HOUR;
            wanted.checked_div(watch.rise.per_hour.into()).unwrap_or(0) as u64
        });
        // Only counted calls can show that the program has survived a failure.
        let has_failed = SWITCH.failures.load(Relaxed) > self.failures;
        let length = lengths.max().or(has_failed.then_some(0)).filter(|_| is_rested);
        length.or(is_called.then_some(0))
    }

    fn wake(&mut self, wanted: u64) -> Option<()> {
        sites::bury_released();
        let length = wanted.min((self.read_at / SHARE).saturating_sub(self.recorded));
        let stretch =
            Stretch { began: self.read_at, first_tick: ledger::now(), ..Stretch::zeroed() };
        self.stretches = ledger::push(&[stretch])? as u64 + 1;
        (self.stretch, self.ends_at) =
            (stretch, self.read_at + length.max(SHORTEST * self.interval));
        SWITCH.is_on.store(false, Relaxed);
        Some(())
    }

    /// After a reading in a stretch.
    fn go_on(&mut self) -> Option<()> {
        let (now, _, retired) = *self.readings.last()?;
        let (then, middle, retired_then) = self.readings[(self.readings.len() - 1) / 2];
        SWITCH.middle.store(middle.0, Relaxed);
        let freed = |total: usize| u128::from(retired[total] - retired_then[total]) * HOUR;
        let per_hour = std::array::from_fn(|at| (freed(at) / u128::from(now - then).max(1)) as u64);
        let is_replacing = self.watches.iter().zip(per_hour).any(|(watch, freed): (_, u64)| {
            watch.rise.records >= RECORDS_TO_WAKE && freed > watch.rise.per_hour / 4
        });
        let [length, planned] = [now, self.ends_at].map(|time| time - self.stretch.began);
        (self.stretch.freed_per_hour, self.stretch.readings) =
            (per_hour, self.readings.len() as u64);
        if length >= planned * if is_replacing { LONGER } else { 1 } {
            (self.stretch.ended, self.recorded) = (now, self.recorded + length);
            self.readings.clear();
            self.bury_at = self.work + self.interval;
            self.watches.iter_mut().for_each(|watch| watch.records = 0);
            self.failures = SWITCH.failures.load(Relaxed);
            SWITCH.is_on.store(true, Relaxed);
        }
        let record = ledger::record::<Stretch>(self.stretches as usize - 1);
        // SAFETY: a stretch changes only under that lock.
        ledger::with_lock(|| unsafe { record.write(self.stretch) })
    }
}
