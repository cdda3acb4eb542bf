//! What is kept of a site whose blocks pile up, beyond its counters.

use super::cohorts::Cohorts;
use super::moment::{Amount, Moment, Releaser, Tick};
use bytemuck::{Pod, Zeroable};

pub const SAMPLES: usize = 48;
pub const PEAKS: usize = 6;
const STRETCHES: usize = 32;

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct History {
    pub cohorts: Cohorts,
    /// The latest record levels, oldest first, each a good deal above the one before.
    pub peaks: [Level; PEAKS],
    pub curve: Curve,
    /// The same blocks again, with the detail on the latest, and without their lives. Version 1 has none.
    pub(super) recent: Cohorts,
    /// Version 2 ends here.
    pub lows: Lows,
    last_peak: Tick,
    /// How often the process had set the GPU to compute when the history began.
    pub computed_before: u64,
}

/// What a site held at some moment.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Level {
    pub tick: Tick,
    pub call: u64,
    pub level: u64,
    pub blocks: u64,
}

/// The lowest level in each of some equal stretches of the clock. A level is lowest just before a
/// birth, so only births are looked at, and a teardown leaves no trace.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Lows {
    start: Tick,
    /// A stretch is `1 << shift` ticks long.
    shift: u64,
    /// Each has the time of its first birth. With none, its call is 0.
    list: [Level; STRETCHES],
}

impl Level {
    #[inline(always)]
    fn lower_to(&mut self, later: Self) {
        if self.call == 0 {
            *self = later;
        } else if later.call != 0 {
            (self.level, self.blocks) =
                (self.level.min(later.level), self.blocks.min(later.blocks));
        }
    }
}

impl Lows {
    #[inline(always)]
    fn note(&mut self, now: Level) {
        if self.list[0].call == 0 {
            self.start = now.tick;
        }
        let elapsed = now.tick.since(self.start);
        while elapsed >> (self.shift & 63) >= STRETCHES as u64 {
            self.double();
        }
        let stretch = (elapsed >> (self.shift & 63)) as usize % STRETCHES;
        self.list[stretch].lower_to(Level { call: now.call.max(1), ..now });
    }

    #[cold]
    fn double(&mut self) {
        for index in 0..STRETCHES {
            let low = std::mem::take(&mut self.list[index]);
            self.list[index / 2].lower_to(low);
        }
        self.shift = (self.shift & 63) + 1;
    }

    /// Oldest first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Level> {
        self.list.iter().filter(|low| low.call != 0)
    }

    pub(super) fn forget_before(&mut self, start: Tick) {
        self.list.iter_mut().filter(|low| low.tick < start).for_each(|low| low.call = 0);
    }
}

/// The level at evenly spaced calls, for the report's chart.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Curve {
    /// The samples are `1 << shift` calls apart.
    pub(super) shift: u64,
    pub(super) levels: [u64; SAMPLES],
}

impl History {
    /// `before` is what the site held until now.
    #[inline(always)]
    pub(super) fn add(&mut self, amount: Amount, now: &Moment, is_new_call: bool, before: Level) {
        self.advance(now.tick);
        self.lows.note(before);
        self.cohorts.add(amount, now, is_new_call);
        self.recent.add_recent(amount, now, is_new_call);
        let blocks = (before.blocks as u32).wrapping_add(amount.blocks);
        self.cohorts.most_blocks = self.cohorts.most_blocks.max(blocks.into());
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, amount: Amount, birth: Tick, now: &Moment, releaser: Releaser) {
        self.advance(now.tick);
        let is_released = self.cohorts.note_end(amount, birth, now, releaser);
        self.cohorts.of(birth).remove(amount, is_released);
        self.recent.of(birth).remove(amount, is_released);
    }

    #[inline(always)]
    fn advance(&mut self, now: Tick) {
        if self.cohorts.has_gone_on(now) {
            self.bury();
        }
    }

    /// Takes the released blocks for dead, if there are any.
    #[cold]
    pub fn bury(&mut self) {
        if self.cohorts.releaser().is_some() {
            self.cohorts.bury();
            self.recent.bury();
        }
    }

    /// When the level was last higher than ever before. Older versions know only the records kept.
    pub fn last_peak(&self) -> Tick {
        self.last_peak.max(self.peaks[PEAKS - 1].tick)
    }

    /// Keeps a record that is a quarter further above `base` than the last one kept.
    #[inline(never)]
    pub fn note_peak(&mut self, peak: Level, base: u64) {
        self.last_peak = peak.tick;
        let last = self.peaks[PEAKS - 1].level;
        if peak.level.saturating_sub(last) > last.saturating_sub(base) / 4 {
            self.peaks.rotate_left(1);
            self.peaks[PEAKS - 1] = peak;
        }
    }
}

impl Curve {
    /// How many samples are of calls before this one.
    #[inline(always)]
    fn before(&self, call: u64) -> usize {
        (call.saturating_sub(1) >> (self.shift & 63)) as usize
    }

    /// Records that calls `from..to` all left `level` behind.
    #[inline(always)]
    pub fn hold(&mut self, level: u64, from: u64, to: u64) {
        if self.before(from) < self.before(to) {
            self.take_samples(level, from, to);
        }
    }

    #[cold]
    fn take_samples(&mut self, level: u64, from: u64, to: u64) {
        while self.before(to) > SAMPLES {
            for index in 0..SAMPLES / 2 {
                self.levels[index] = self.levels[2 * index + 1];
            }
            self.shift = (self.shift & 63) + 1;
        }
        let samples = self.before(from).min(self.before(to))..self.before(to);
        self.levels[samples].fill(level);
    }

    /// The call number and level of each sample before this call.
    pub fn points(&self, call: u64) -> impl Iterator<Item = (u64, u64)> {
        let spacing = 1u64 << (self.shift & 63);
        (1u64..).map(move |n| n.saturating_mul(spacing)).zip(self.levels).take(self.before(call))
    }
}
