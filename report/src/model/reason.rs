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
    /// No block stays for good, but the level keeps rising: a queue falls behind, or a few blocks
    /// are replaced by ever larger ones.
    Climbing,

    TooFew,
    /// More keep coming, but they are not surely steady, or not surely there to stay.
    Unsure,
    /// They came steadily, and have not been quiet for as long as they rose.
    JustStopped,
    /// Objects came steadily and stopped, and no search has said whether they are lost.
    Unsearched,
    /// They may belong to work that is still queued.
    InFlight,
    SmallCache,
    NewSizes,
    InContainer,
    /// They may be one for each of a model's equal layers.
    Layers,
    /// A few blocks were replaced by ever larger ones until the work ended.
    EverLarger,
    /// There are no more than its many threads may keep once, or end with.
    PerThread,
    /// They came while standby recorded, and its totals neither bear that out nor rule it out.
    Unconfirmed,

    /// It is a library's bookkeeping for the application's objects, and has this verdict from them.
    WithObjects(Verdict),

    Stopped,
    CameBack,
    /// It came in one go at the end, while the program's usual work stood still.
    Burst,
    FirstTimes,
    Once,
}

impl Reason {
    pub fn verdict(self) -> Verdict {
        use Reason::*;
        match self {
            Steady | Lost | Climbing => Verdict::Growing,
            TooFew | Unsure | JustStopped | Unsearched | InFlight | SmallCache | NewSizes
            | InContainer | Layers | EverLarger | PerThread | Unconfirmed => Verdict::Inconclusive,
            WithObjects(verdict) => verdict,
            Stopped => Verdict::LevelledOff,
            CameBack => Verdict::Returned,
            Burst | FirstTimes | Once => Verdict::OneTime,
        }
    }
}
