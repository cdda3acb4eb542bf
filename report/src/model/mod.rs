//! The JSON report: what every view and command works from.
//!
//! Fields may be added within a schema; none is removed or changes its meaning.

pub(crate) mod account;
pub(crate) mod caches;
pub(crate) mod document;
mod finding;
pub(crate) mod outside_finding;
pub(crate) mod pools;
pub(crate) mod python_frames;
pub(crate) mod region;
mod report;
mod totals;

pub use account::*;
pub use document::*;
pub use finding::*;
pub use gputrack_apis::Resource;
pub use gputrack_ledger::{Ended, Kind, OUTSIDE, Process, TENSORS, Totals, Warning};
pub use outside_finding::SAMPLE_INTERVAL;
pub use pools::*;
pub use region::Region;
pub use report::*;
