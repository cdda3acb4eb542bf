//! The steps of the user's loops, as the sites of pools have counted them.

use crate::judge::thresholds::{FEWEST_REPEATS, MARGIN, TOLERANCE};
use gputrack_ledger::{Site, Snapshot, Tick};
use std::ops::RangeInclusive;

/// One site's count.
#[derive(Clone)]
pub struct Loop {
    pub steps: u64,
    pub ticks: RangeInclusive<Tick>,
}

impl Loop {
    /// None where the site's steps are too few to be the repetition that it has.
    pub fn of(site: &Site) -> Option<Self> {
        (f64::from(site.steps) >= FEWEST_REPEATS).then_some(())?;
        let (steps, last) = (u64::from(site.steps), site.counters.last_birth);
        // The first step counts for no longer than the others.
        let first = site.second_step.0.saturating_sub(last.since(site.second_step) / (steps - 2));
        Some(Self { steps, ticks: site.first_birth.max(Tick(first))..=last })
    }

    pub fn ticks_per_step(&self) -> f64 {
        self.ticks.end().since(*self.ticks.start()) as f64 / (self.steps - 1) as f64
    }
}

pub struct Loops {
    /// Those of all sites, fewest steps first.
    all: Vec<Loop>,
    /// Version 2 of the ledger has only runs, which it took for steps.
    pub are_counted: bool,
}

impl Loops {
    pub fn read(ledger: &Snapshot) -> Self {
        let mut all: Vec<_> = ledger.sites.iter().filter_map(|site| Loop::of(&site)).collect();
        all.sort_by_key(|it| it.steps);
        Self { all, are_counted: ledger.sites.iter().any(|site| site.steps > 0) }
    }

    /// The steps of the run's main loop. Most sites are in that, and so the median one is.
    pub fn usual_steps(&self) -> Option<u64> {
        Some(self.all.get(self.all.len() / 2)?.steps)
    }

    /// The loop around another that has about so many steps.
    pub fn around(&self, inner: &Loop, steps: u64) -> Option<&Loop> {
        let is_near = |one: f64, other: f64| (one - other).abs() <= TOLERANCE * other;
        let span = |it: &Loop| it.ticks.end().since(*it.ticks.start()) as f64;
        let overlap = |it: &Loop| {
            it.ticks.end().min(inner.ticks.end()).since(*it.ticks.start().max(inner.ticks.start()))
        };
        self.all.iter().find(|it| {
            MARGIN * it.steps as f64 <= inner.steps as f64
                && is_near(it.steps as f64, steps as f64)
                && is_near(overlap(it) as f64, span(it))
        })
    }

    /// The main loop among those that ran in the middle of some stretch.
    pub fn during(&self, first: Tick, last: Tick) -> Option<&Loop> {
        let middle = Tick(first.0.midpoint(last.0));
        let running: Vec<_> = self.all.iter().filter(|it| it.ticks.contains(&middle)).collect();
        running.get(running.len() / 2).copied()
    }
}
