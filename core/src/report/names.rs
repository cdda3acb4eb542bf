//! The words for the report's values, as the JSON spells them.

use super::{Ended, Kind, Owner, Process, Resource, Verdict};
use std::fmt;

macro_rules! display {
    ($type:ty { $($variant:ident => $name:literal),+ }) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $name),+ })
            }
        }
    };
}

display!(Ended { Exit => "exit", Abnormal => "abnormal", Running => "running" });
display!(Kind { Call => "call", Thread => "thread", Load => "load" });
display!(Owner { Application => "application", Library => "library", Unknown => "unknown" });
display!(Resource {
    Host => "host", Device => "device", Pinned => "pinned", Managed => "managed",
    Mapped => "mapped", Handle => "handle", Fd => "fd", Thread => "thread"
});
display!(Verdict {
    Growing => "growing", Inconclusive => "inconclusive", LevelledOff => "levelled-off",
    Returned => "returned", OneTime => "one-time"
});

impl Process {
    pub fn program(&self) -> &str {
        self.command.first().map_or("?", String::as_str)
    }

    /// What tells it from the other processes of a run: "rank 2", or else "pid 4711".
    pub fn name(&self) -> String {
        self.rank.map_or_else(|| format!("pid {}", self.pid), |rank| format!("rank {rank}"))
    }
}
