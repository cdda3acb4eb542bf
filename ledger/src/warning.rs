//! What a reader of the figures should know about how they were measured.

use serde::{Deserialize, Serialize};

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
    /// This PyTorch does not report its pool's blocks in a known way, so only the pool is seen.
    pub const UNKNOWN_PYTORCH: &str = "unknown-pytorch";
    /// The blocks of another framework's pool are not seen.
    pub const UNKNOWN_POOL: &str = "unknown-pool";
    /// In standby, a total keeps rising and no stretch has shown why.
    pub const NOT_RECORDED: &str = "not-recorded";
    /// Regions with different names are counted under one.
    pub const REGIONS_MERGED: &str = "regions-merged";
    /// A thread's ends of regions did not match its beginnings.
    pub const REGIONS_UNBALANCED: &str = "regions-unbalanced";
    /// `--last` met a report with no ledger, so its figures are those of the whole run.
    pub const WHOLE_RUN: &str = "whole-run";

    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    /// Whether part of the run went unmeasured, so that no finding does not mean no growth.
    pub fn leaves_a_gap(&self) -> bool {
        let pools = [Self::UNKNOWN_PYTORCH, Self::UNKNOWN_POOL];
        let others =
            [Self::HOST_NOT_MEASURED, Self::INCOMPLETE, Self::CALLS_NOT_SEEN, Self::NOT_RECORDED];
        pools.contains(&&*self.code) || others.contains(&&*self.code)
    }
}
