//! The report of one process, or of many.

use super::{Breakdown, Finding, HeldArrays, LiveSet, OutOfMemory, Pool, Rank, Resource, Verdict};
use gputrack_apis::pools::KnownPool;
use gputrack_ledger::{Process, Warning};
use serde::{Deserialize, Serialize};

/// The newest report schema that this release reads, and the one it writes.
pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub schema: u32,
    /// The version of gputrack that wrote the report.
    #[serde(default)]
    pub gputrack: String,
    /// How many of the run's last seconds it is of, if not the whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last: Option<f64>,
    pub processes: Vec<Process>,
    #[serde(default)]
    pub platform: Platform,
    pub libraries: Vec<Library>,
    pub apis: Vec<Api>,
    #[serde(default, rename = "account")]
    pub breakdown: Option<Breakdown>,
    /// Worst first.
    #[serde(flatten, with = "super::lists")]
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub pools: Vec<Pool>,
    /// Largest first.
    #[serde(default)]
    pub peaks: Vec<LiveSet>,
    /// Earliest first.
    #[serde(default)]
    pub out_of_memory: Vec<OutOfMemory>,
    /// Only a report of many processes has them; see [`Report::ranks`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<Rank>,
    /// Largest first. Only the report of one process has it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_at_attach: Vec<HeldArrays>,
    pub warnings: Vec<Warning>,
}

/// The machine, as far as files tell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Platform {
    pub gpus: Vec<String>,
    /// The GPU's kernel driver version.
    pub driver: Option<String>,
    pub opencl_icds: Vec<String>,
    pub os: Option<String>,
    pub kernel: Option<String>,
    pub arch: Option<String>,
    pub glibc: Option<String>,
    pub allocator: Option<String>,
}

/// A GPU library that was really loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Library {
    /// The family's name, with no version.
    pub library: String,
    pub path: String,
    pub version: Option<String>,
    pub build_id: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Api {
    /// The name without `_v2`, `_ptsz` and the like.
    pub name: String,
    pub library: String,
    /// Outermost calls only.
    pub calls: u64,
    /// The exported symbols through which it was called.
    #[serde(default)]
    pub symbols: Vec<String>,
}

impl Report {
    pub fn gpu_calls(&self) -> u64 {
        let of_gpu = self.apis.iter().filter(|api| KnownPool::with_blocks(&api.library).is_none());
        of_gpu.fold(0, |sum, api| sum.saturating_add(api.calls))
    }

    /// Whether part of the run went unmeasured.
    pub fn has_gap(&self) -> bool {
        self.warnings.iter().any(Warning::leaves_a_gap)
    }

    pub fn device_peaks(&self) -> impl Iterator<Item = &LiveSet> {
        self.peaks.iter().filter(|peak| peak.resource == Resource::Device)
    }

    pub fn fatal_failures(&self) -> impl Iterator<Item = &OutOfMemory> {
        self.out_of_memory.iter().filter(|failure| failure.fatal)
    }

    pub fn growing(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.verdict == Verdict::Growing)
    }
}
