//! The watched process, as the report describes it.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub command: Vec<String>,
    pub pid: u32,
    pub ended: Ended,
    #[serde(default)]
    pub host: String,
    /// The rank that mpirun, srun or torchrun gave it.
    #[serde(default)]
    pub rank: Option<u32>,
    /// Shared by the processes of one `gputrack run`.
    #[serde(default)]
    pub run_id: Option<String>,
    /// The directory it started in.
    #[serde(default)]
    pub directory: String,
    /// Only the variables that decide which GPU libraries load and how they behave.
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    /// Whether every kept block had its stack taken, and not only those that pile up.
    #[serde(default)]
    pub all_stacks: bool,
    /// The last outermost calls of the thread that made the most, oldest first.
    #[serde(default)]
    pub recent_calls: Vec<String>,
    #[serde(default)]
    pub totals: Vec<Totals>,
    /// For one that was run with `--standby`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standby: Option<Recorded>,
}

/// How much of a process was recorded in full. Times are seconds since the program started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    /// The start and the end of each stretch.
    pub stretches: Vec<(f64, f64)>,
    /// When its totals were last read.
    pub until: f64,
    pub is_standing_by: bool,
}

impl Recorded {
    /// How many of the seconds between two times were recorded.
    pub fn between(&self, from: f64, to: f64) -> f64 {
        self.stretches.iter().map(|&(start, end)| (end.min(to) - start.max(from)).max(0.0)).sum()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ended {
    #[default]
    Exit,
    /// Killed, crashed, or gone through `_exit` or `exec`.
    Abnormal,
    Running,
}

/// The whole process's use after so many GPU calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Totals {
    pub calls: u64,
    pub rss: u64,
    /// Bytes in use in glibc's heap; none under another allocator.
    pub heap: Option<u64>,
    pub fds: u64,
    pub threads: u64,
}

/// As the JSON spells it.
impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Process {
    pub fn program(&self) -> &str {
        self.command.first().map_or("?", String::as_str)
    }

    /// What tells it from the other processes of a run: "rank 2", or else "pid 4711".
    pub fn name(&self) -> String {
        self.rank.map_or_else(|| format!("pid {}", self.pid), |rank| format!("rank {rank}"))
    }
}
