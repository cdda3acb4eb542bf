//! Reads a report, a ledger or a folder of them as one report.

mod file;
pub mod folder;
mod json;
mod last;
mod merge;
mod unreadable;

pub use json::parse;
pub use last::load_last;
pub use merge::Merger;
pub(crate) use merge::VERSIONS_DIFFER;
pub use unreadable::{Cause, Unreadable};

use anyhow::Result;
use gputrack_report::Report;
use std::path::Path;

pub fn load(path: &Path) -> Result<Report> {
    if path.is_dir() { folder::read(path) } else { Ok(file::read(path)?) }
}
