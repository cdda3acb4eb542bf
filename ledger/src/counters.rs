//! How a site's figures change as blocks come and go.
//!
//! *Cycle* `n` lasts from the start of the source's call `n` to the start of its next, and its *level*
//! is what the site holds when it ends, so an object that is created and released in turn never
//! shows. A cycle that ends higher than every earlier one sets a new peak.

use super::cohorts::Cohort;
use super::history::{History, Level};
use super::moment::{Amount, Moment, Releaser, Tick};
use bytemuck::{Pod, Zeroable};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Counters {
    pub level: u64,
    /// The cycle that last changed the level.
    pub cycle: u64,
    /// The level and call of the latest peak.
    pub peak: u64,
    pub peak_call: u64,
    /// The level and call of the first peak.
    pub first_level: u64,
    pub first_call: u64,
    /// Blocks ever added, and the calls that added them.
    pub born: u64,
    pub calls: u64,
    /// The latest birth, by all GPU calls and by the clock.
    pub process_call: u64,
    pub last_birth: Tick,
    /// How much the level has fallen since the program began to exit.
    pub fall_at_exit: i64,
    /// The first birth since the site was last empty, and how many calls have added to it since.
    pub(super) streak_tick: Tick,
    pub(super) streak_call: u64,
    pub streak: u32,
    pub(super) first_times_in_streak: u32,
    pub blocks: u32,
    pub new_peaks: u32,
    pub(super) last_serial: u32,
    /// From how many new peaks on the shim next asks what holds the blocks.
    pub peaks_at_next_search: u32,
}

impl Counters {
    /// What the program had when it began to exit: destructors tidy up what it kept all along.
    pub fn kept(&self) -> u64 {
        self.level.saturating_add(self.fall_at_exit.max(0) as u64)
    }

    /// Whether its latest peak is in the second half of the run.
    pub fn is_rising(&self, now: Tick) -> bool {
        let Self { level, peak, peak_call, cycle, last_birth, .. } = *self;
        last_birth.0 >= now.0 / 2 && (level > peak || peak_call >= cycle / 2)
    }

    /// Whether the call at `now` is the first that adds to the site.
    #[inline(always)]
    pub fn is_first_call(&self, now: &Moment) -> bool {
        self.calls == 0 || (self.calls == 1 && self.last_serial == now.serial)
    }

    #[inline(always)]
    pub fn was_last_added_in(&self, serial: u32) -> bool {
        self.last_serial == serial
    }

    /// Whether a birth now would be the third call's to pile up, or may make the third peak.
    /// Most sites never get there.
    #[inline(always)]
    pub fn needs_history(&self, now: &Moment) -> bool {
        let peaks = self.new_peaks + u32::from(now.call > self.cycle && self.level > self.peak);
        self.last_serial != now.serial && (peaks >= 2 || self.streak.min(self.blocks) >= 2)
    }

    /// Makes a zeroed history take up what has happened so far.
    pub fn begin(&self, history: &mut History) {
        let mut first = Cohort::default();
        (first.first, first.last) = (self.streak_tick, self.last_birth);
        (first.first_call, first.last_call) = (self.streak_call, self.cycle);
        (first.size, first.blocks) = (self.level, self.blocks);
        (first.calls, first.first_times) = (self.streak, self.first_times_in_streak);
        history.cohorts.push(first);
        history.recent.push(first);
        history.curve.hold(self.first_level, self.first_call, self.peak_call);
        history.curve.hold(self.peak, self.peak_call, self.cycle);
    }

    /// Ends the open cycle, if `call` begins a later one.
    #[inline(always)]
    pub fn advance(&mut self, history: Option<&mut History>, call: u64) {
        if call <= self.cycle {
            return;
        }
        let is_new_peak = self.level > self.peak;
        if is_new_peak {
            if self.new_peaks == 0 {
                (self.first_level, self.first_call) = (self.level, self.cycle);
            }
            (self.peak, self.peak_call) = (self.level, self.cycle);
            self.new_peaks = self.new_peaks.saturating_add(1);
        }
        if let Some(history) = history {
            if is_new_peak {
                let Self { last_birth: tick, cycle: call, level, blocks, .. } = *self;
                history.note_peak(
                    Level { tick, call, level, blocks: blocks.into() },
                    self.first_level,
                );
            }
            history.curve.hold(self.level, self.cycle, call);
        }
        self.cycle = call;
    }

    #[inline(always)]
    pub fn add(&mut self, mut history: Option<&mut History>, amount: Amount, now: &Moment) {
        self.advance(history.as_deref_mut(), now.call);
        let is_new_call = now.serial != Moment::NO_CALL
            && std::mem::replace(&mut self.last_serial, now.serial) != now.serial;
        if now.tick < self.streak_tick || (self.level == 0 && self.blocks == 0) {
            (self.streak_tick, self.streak_call) = (now.tick, now.call);
        }
        if self.level == 0 && self.blocks == 0 {
            (self.streak, self.first_times_in_streak) = (0, 0);
        }
        if is_new_call || self.streak == 0 {
            self.calls += u64::from(is_new_call);
            self.streak = self.streak.saturating_add(1);
            self.first_times_in_streak =
                self.first_times_in_streak.saturating_add(now.is_first_time.into());
        }
        let (level, blocks) = (self.level, self.blocks.into());
        self.level += amount.size;
        self.blocks = self.blocks.wrapping_add(amount.blocks);
        self.born += u64::from(amount.blocks);
        (self.process_call, self.last_birth) = (now.process_call, self.last_birth.max(now.tick));
        self.fall_at_exit -= if now.exiting { amount.size as i64 } else { 0 };
        if let Some(history) = history {
            let before = Level { tick: now.tick, call: now.call, level, blocks };
            history.add(amount, now, is_new_call, before);
        }
    }

    #[inline(always)]
    pub fn remove(
        &mut self,
        mut history: Option<&mut History>,
        amount: Amount,
        birth: Tick,
        now: &Moment,
        releaser: Releaser,
    ) {
        self.advance(history.as_deref_mut(), now.call);
        self.level = self.level.saturating_sub(amount.size);
        self.blocks = self.blocks.wrapping_sub(amount.blocks);
        self.fall_at_exit += if now.exiting { amount.size as i64 } else { 0 };
        if let Some(history) = history {
            history.remove(amount, birth, now, releaser);
        }
    }
}
