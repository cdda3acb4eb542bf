//! Reads a report, a ledger or a folder of them as one report.

pub mod file;
pub mod folder;
mod json;
mod last;
mod merge;
mod unreadable;

pub use json::parse;
pub use last::{Period, seconds};
pub use merge::Merger;
pub(crate) use merge::VERSIONS_DIFFER;
pub use unreadable::{Cause, Unreadable};

use anyhow::Result;
use gputrack_report::{FileCache, Report};
use std::path::Path;

pub fn load(path: &Path) -> Result<Report> {
    load_period(path, Period::WHOLE_RUN, |_| {})
}

/// `visit` is shown each file's report before it is merged with the others.
pub fn load_period(path: &Path, period: Period, mut visit: impl FnMut(&Report)) -> Result<Report> {
    let cache = &FileCache::default();
    let by_path = |path: &Path| match period.last {
        Some(seconds) => last::read(path, seconds, cache),
        None => file::read(path, cache),
    };
    let by_stem = |stem: &Path| match period.last {
        Some(seconds) => last::read_process(stem, seconds, cache),
        None => Ok(folder::read_process(stem, cache)?.1),
    };
    if path.is_dir() {
        return folder::merge(path, by_path, by_stem, visit);
    }
    Ok(by_path(path).inspect(|report| visit(report))?)
}
