//! What is kept of a site whose blocks pile up, beyond its counters.

use super::cohorts::Cohorts;
use super::moment::Tick;
use bytemuck::{Pod, Zeroable};

pub const SAMPLES: usize = 48;
pub const PEAKS: usize = 6;

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct History {
    pub cohorts: Cohorts,
    /// The latest record levels, oldest first, each a good deal above the one before.
    pub peaks: [Peak; PEAKS],
    pub curve: Curve,
    /// The same blocks again, with the detail on the latest. Earlier ledgers have none.
    pub recent: Cohorts,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Peak {
    pub tick: Tick,
    pub call: u64,
    pub level: u64,
    pub blocks: u64,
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
    /// Keeps a record that is a quarter further above `base` than the last one kept.
    #[inline]
    pub fn note_peak(&mut self, peak: Peak, base: u64) {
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
    #[inline]
    pub fn hold(&mut self, level: u64, from: u64, to: u64) {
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
