//! The JSON report: what every view and command works from.
//!
//! Fields may be added within a schema; none is removed or changes its meaning.

pub(crate) mod caches;
mod finding;
mod names;
mod process;
pub(crate) mod python_frames;
mod totals;

pub use finding::{
    Finding, FindingKey, Frame, FrameRole, Kind, Owner, Reachability, Resource, Stack, Verdict,
};
pub use process::{Ended, Process, Totals};

use serde::ser::{SerializeStruct, Serializer};
use serde::{Deserialize, Serialize};

/// The newest report schema that this release reads, and the one it writes.
pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Report {
    pub schema: u32,
    /// The version of gputrack that wrote the report.
    #[serde(default)]
    pub gputrack: String,
    pub processes: Vec<Process>,
    #[serde(default)]
    pub platform: Platform,
    pub libraries: Vec<Library>,
    pub apis: Vec<Api>,
    /// Worst first.
    pub findings: Vec<Finding>,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

impl Warning {
    /// The allocator hooks were not reached, so host memory has no findings.
    pub const HOST_NOT_MEASURED: &str = "host-not-measured";
    /// Recording stopped early, or one of its tables was full.
    pub const INCOMPLETE: &str = "incomplete";
    /// A table of names or stacks was full. The figures are whole.
    pub const DETAIL_LOST: &str = "detail-lost";
    /// The search for lost objects ran out of time before it had met them all.
    pub const SEARCH_CUT_SHORT: &str = "search-cut-short";
    /// Some GPU calls cannot be seen (dlmopen, IFUNC).
    pub const CALLS_NOT_SEEN: &str = "calls-not-seen";
    /// A statically linked runtime is reported under the driver's names.
    pub const DRIVER_NAMES: &str = "driver-names";
    /// The process grew, but not inside GPU calls.
    pub const OUTSIDE_GROWTH: &str = "outside-growth";
    /// One vendor's libraries come from two install trees.
    pub const MIXED_INSTALL: &str = "mixed-install";
    /// The ledger could not be given a file, so only a normal exit leaves a report.
    pub const NO_LEDGER: &str = "no-ledger";
    /// A `GPUTRACK_*` value was ignored.
    pub const BAD_OPTION: &str = "bad-option";
    /// The layout of this Python is not known, so stacks have native frames only.
    pub const UNKNOWN_PYTHON: &str = "unknown-python";

    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    /// Whether part of the run went unmeasured, so that no finding does not mean no growth.
    pub fn leaves_a_gap(&self) -> bool {
        [Self::HOST_NOT_MEASURED, Self::INCOMPLETE, Self::CALLS_NOT_SEEN].contains(&&*self.code)
    }
}

/// Each finding is written with what follows from it.
impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Written<'a> {
            #[serde(flatten)]
            finding: &'a Finding,
            total_bytes: u64,
            remedy: Option<String>,
        }
        let Self { schema, gputrack, processes, platform, libraries, apis, findings, warnings } =
            self;
        let written = findings.iter().map(|finding| Written {
            finding,
            total_bytes: finding.total_bytes(findings),
            remedy: finding.remedy(),
        });
        let mut report = serializer.serialize_struct("Report", 8)?;
        report.serialize_field("schema", schema)?;
        report.serialize_field("gputrack", gputrack)?;
        report.serialize_field("processes", processes)?;
        report.serialize_field("platform", platform)?;
        report.serialize_field("libraries", libraries)?;
        report.serialize_field("apis", apis)?;
        report.serialize_field("findings", &written.collect::<Vec<_>>())?;
        report.serialize_field("warnings", warnings)?;
        report.end()
    }
}

impl Report {
    pub fn growing(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.verdict == Verdict::Growing)
    }
}
