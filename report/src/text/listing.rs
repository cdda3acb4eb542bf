//! The user's own lines, with their text. Only the terminal's views show them.

use crate::model::callers::source_line;
use crate::model::names::file_name;
use crate::model::{Holder, Report, Stack};
use crate::source_file;
use std::path::Path;
use std::time::UNIX_EPOCH;

/// In seconds. A file's time and a process's are not exact.
const SLACK: f64 = 2.0;

/// `train.py:7: y = model(x)`, for the lines that make the memory and the one that keeps it.
pub fn lines(report: &Report, stacks: &[&Stack], holder: Option<&Holder>) -> Vec<String> {
    let filled = holder.and_then(|holder| holder.file.as_deref().zip(holder.line));
    let mut places = Vec::from_iter(stacks.iter().filter_map(|it| source_line(it)).chain(filled));
    places.sort_unstable();
    places.dedup();
    let directory = Path::new(report.processes.first().map_or("", |it| &it.directory));
    let shown = |(file, number): (&str, u32)| {
        let path = directory.join(file);
        let text = source_file::line(&path, number).filter(|_| !is_edited(&path, report))?;
        Some(format!("{}:{number}: {text}", file_name(file)))
    };
    places.into_iter().filter_map(shown).collect()
}

/// In a file that has changed since the program started, the number may be another line's.
fn is_edited(file: &Path, report: &Report) -> bool {
    let changed = || file.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok();
    let started = report.breakdown.as_ref().map(|breakdown| breakdown.started);
    changed().zip(started).is_none_or(|(changed, started)| changed.as_secs_f64() > started + SLACK)
}
