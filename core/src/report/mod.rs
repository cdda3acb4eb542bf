//! The JSON report: what every view and command works from.
//!
//! Fields may be added within a schema; none is removed or changes its meaning.

pub(crate) mod account;
pub(crate) mod caches;
pub(crate) mod document;
mod finding;
mod model;
mod names;
pub(crate) mod outside_finding;
pub(crate) mod pools;
mod process;
pub(crate) mod python_frames;
pub(crate) mod region;
mod totals;

pub use finding::{
    Finding, FindingKey, Frame, FrameRole, Kind, Owner, Reachability, Resource, Stack, Verdict,
};
pub(crate) use finding::{OUTSIDE, TENSORS};
pub use model::{Api, Library, Platform, Report, SCHEMA, Warning};
pub use process::{Ended, Process, Totals};
