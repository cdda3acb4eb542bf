//! What the judge says of a site.

use super::evidence::Teardown;
use crate::model::Verdict;
use gputrack_ledger::Tick;

/// Why a site has its verdict. Each is one sentence of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Old survivors keep coming at a steady rate.
    Steady,
    /// Nothing points to the survivors of many calls.
    Lost,
    /// A few blocks keep being replaced by larger ones.
    Enlarged,

    TooFew,
    /// More keep coming, but not surely at a steady rate.
    Unsure,
    /// They came steadily, and have not been quiet for as long as they rose.
    JustStopped,
    /// It is rising, but blocks as old as these have been freed before.
    MayBeInUse,
    /// A few are lost, and what points to the others may be stale.
    SomeLost,
    /// Objects came steadily and stopped, and no search has said whether they are lost.
    Unsearched,
    SmallCache,
    NewSizes,
    /// It rose with the application's objects, and stayed when they went.
    KeptForReuse,
    InContainer,
    /// There are no more than its many threads may keep once, or end with.
    PerThread,
    /// It rose with objects that are in doubt themselves.
    WithObjects,
    /// The ledger had no room for its history.
    NoHistory,

    Stopped,
    /// Its blocks keep being replaced.
    TurnsOver,
    /// It rose with objects that are still open.
    ForObjects,
    CameBack,
    FirstTimes,
    Once,
}

impl Reason {
    pub fn verdict(self) -> Verdict {
        use Reason::*;
        match self {
            Steady | Lost | Enlarged => Verdict::Growing,
            TooFew | Unsure | JustStopped | MayBeInUse | SomeLost | Unsearched | SmallCache
            | NewSizes | KeptForReuse | InContainer | PerThread | WithObjects | NoHistory => {
                Verdict::Inconclusive
            }
            Stopped | TurnsOver | ForObjects => Verdict::LevelledOff,
            CameBack => Verdict::Returned,
            FirstTimes | Once => Verdict::OneTime,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Growth {
    pub per_call: f64,
    pub blocks_per_call: f64,
    /// The standard error of `per_call`.
    pub noise: f64,
    /// What it adds up to.
    pub total: u64,
    /// The first and the last call that added to it.
    pub began: u64,
    pub ended: u64,
    /// The same by the process's clock.
    pub first_birth: Tick,
    pub last_birth: Tick,
    /// Whether its next step is overdue.
    pub has_stopped: bool,
    pub freed_by: Option<Teardown>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ruling {
    pub reason: Reason,
    /// Set when growing.
    pub growth: Option<Growth>,
    /// What the site held at the end of the work.
    pub kept: u64,
    /// How many calls left something that is still there.
    pub steps: u64,
    /// How many calls of its API would tell. Set when inconclusive.
    pub calls_needed: Option<u64>,
}

impl Ruling {
    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }

    /// What is kept apart from the growth.
    pub fn one_time(&self) -> u64 {
        self.kept.saturating_sub(self.growth.map_or(0, |growth| growth.total))
    }
}
