//! One site, with what survived at it and when its level stopped rising.

use super::evidence::Evidence;
use super::lows;
use super::survivors::{self, Series};
use bytemuck::Zeroable;
use gputrack_ledger::{Cohorts, Level, Tick};

pub struct Site<'a> {
    pub evidence: &'a Evidence<'a>,
    pub cohorts: Cohorts,
    pub survivors: Series,
    /// Since when its lowest level has not risen, though blocks were born.
    pub plateau: Option<Level>,
    pub kept: u64,
    /// What its level rose by after the newest survivors, with blocks that a teardown then freed young.
    pub last_rise: u64,
}

impl<'a> Site<'a> {
    pub(super) fn of(evidence: &'a Evidence) -> Self {
        let mut cohorts = survivors::at_end_of_work(evidence).unwrap_or_else(Cohorts::zeroed);
        if evidence.bound.is_for_new_code {
            cohorts.forget_first_times();
        }
        let released =
            cohorts.all().iter().fold(0, |sum, part| part.released_size.saturating_add(sum));
        let kept = evidence.counters.kept().max(evidence.counters.level.saturating_add(released));
        let survivors = Series::of(&cohorts, evidence.keeper, evidence);
        let plateau =
            lows::plateau(evidence, &cohorts, &survivors, &survivors.old(&cohorts, evidence));
        let rise = evidence.counters.peak.saturating_sub(kept);
        let last_rise = survivors.before_last_rise(evidence).map_or(0, |_| rise);
        Self { evidence, survivors, cohorts, plateau, kept, last_rise }
    }

    /// Those of some survivors that raised the lowest level.
    pub(super) fn raising(&self, some: Series) -> Series {
        match self.flat_since() {
            Some(since) if since < some.end => some.before(since, self.survivors.end),
            // The young ones were left out with their time, which is silence as far as it was flat.
            Some(since) => Series { end: some.end + (self.last_birth() - since).max(0.0), ..some },
            None => some,
        }
    }

    pub(super) fn flat_since(&self) -> Option<f64> {
        self.plateau.map(|low| self.evidence.time(low.tick, low.call))
    }

    pub(super) fn last_birth(&self) -> f64 {
        self.survivors.parts.last().map_or(0.0, |part| part.last)
    }

    /// The call and the time of the latest birth that stayed until the end of the work.
    pub(super) fn last_rose(&self) -> Option<(u64, Tick)> {
        let newest = self.survivors.parts.last()?.cohort;
        Some(match self.evidence.history.filter(|_| self.last_rise > 0) {
            Some(history) => {
                (self.evidence.counters.peak_call, newest.last.max(history.last_peak()))
            }
            None => (newest.last_call, newest.last),
        })
    }

    pub(super) fn old(&self, some: &Series) -> Series {
        self.raising(some.old(&self.cohorts, self.evidence))
    }
}
