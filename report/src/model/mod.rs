//! The report: what every view and command works from, and its form in JSON.
//!
//! Fields may be added within a schema; none is removed or changes its meaning.

mod blame;
mod breakdown;
pub mod callers;
mod finding;
mod holder;
mod known;
mod lists;
mod live_set;
pub mod names;
mod pools;
mod ranks;
mod reason;
mod report;
pub(crate) mod stack;
mod totals;

pub use blame::*;
pub use breakdown::*;
pub use finding::*;
pub use gputrack_apis::Resource;
pub use gputrack_ledger::{Ended, Kind, Process, Totals, Warning};
pub use holder::*;
pub use live_set::*;
pub use pools::*;
pub use ranks::*;
pub use reason::*;
pub use report::*;
pub use stack::{Frame, FrameRole, Stack};
