//! Why a finding has its verdict.

use super::Verdict;

/// The reason of a finding's leading site, and the figures that bear it out. Calls are counted as
/// the finding's are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observed {
    pub reason: Reason,
    /// How many calls left something that is still there.
    pub repeats: u64,
    /// The call by which the level had reached its peak, and whether one call took it there.
    pub peak_call: u64,
    pub is_one_call: bool,
    /// The highest level of all its sites together, and the last.
    pub peak: u64,
    pub kept: u64,
    /// For growth: the call that it began at, if that was late, and how far it went on.
    pub began: Option<u64>,
    pub until: Until,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Until {
    TheEnd,
    Call(u64),
    /// The API's last call, which was this one of all GPU calls.
    GpuCall {
        number: u64,
        of: u64,
    },
    /// The API was not called again, but the wall clock shows that the growth is over.
    Time {
        seconds: f64,
        of: f64,
    },
}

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
