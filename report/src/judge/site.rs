//! One site, with what survived at it and when its level stopped rising.

use super::evidence::Evidence;
use super::lows;
use super::survivors::{self, Series};
use bytemuck::Zeroable;
use gputrack_ledger::{Cohorts, Level};

pub struct Site<'a> {
    pub evidence: &'a Evidence<'a>,
    pub cohorts: Cohorts,
    pub survivors: Series,
    /// Since when its lowest level has not risen, though blocks were born.
    pub plateau: Option<Level>,
    pub kept: u64,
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
        Self { evidence, survivors, cohorts, plateau, kept }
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

    pub(super) fn old(&self, some: &Series) -> Series {
        self.raising(some.old(&self.cohorts, self.evidence))
    }
}
