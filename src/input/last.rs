//! Reads only the last part of each process's run, for `--last`.

use super::unreadable::{Cause, Unreadable};
use super::{file, folder};
use gputrack_ledger::Error;
use gputrack_report::{FileCache, Report, Warning, read_last};
use std::path::Path;

const NO_TIMES: &str = "it has no times of a whole run, which --last needs";
const NO_LEDGER: &str = "the process has ended and left no ledger, so --last only leaves out what \
    rose earlier, and the figures are those of the whole run; --keep-ledger keeps one";

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Period {
    /// Judge only what was kept in this last part of the run, such as 30s, 10m or 2h
    #[arg(long, value_name = "DURATION", value_parser = seconds, allow_hyphen_values = true)]
    pub(super) last: Option<f64>,
}

impl Period {
    pub const WHOLE_RUN: Self = Self { last: None };
}

pub fn seconds(text: &str) -> Result<f64, String> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero());
    // `M` is a month there, and nobody who writes 10M means that.
    duration.filter(|_| !text.contains('M')).map(|duration| duration.as_secs_f64()).ok_or_else(
        || "a duration is above zero and has a unit, as in 30s, 10m, 1h30m or 2d".to_owned(),
    )
}

/// A report is the better source of anything else, but only a ledger knows when each block was born.
pub(super) fn read_process(
    stem: &Path,
    seconds: f64,
    cache: &FileCache,
) -> Result<Report, Unreadable> {
    read(&folder::file_of(stem, folder::LEDGER), seconds, cache).or_else(|_| {
        let (file, report) = folder::read_process(stem, cache)?;
        leave_out_earlier(report, seconds, &file)
    })
}

pub(super) fn read(path: &Path, seconds: f64, cache: &FileCache) -> Result<Report, Unreadable> {
    // A pipe can be read only once.
    match if path.is_file() { read_last(path, seconds, cache) } else { Err(Error::NotALedger) } {
        Ok(report) => report.ok_or_else(|| no_times(path)),
        Err(_) => leave_out_earlier(file::read(path, cache)?, seconds, path),
    }
}

fn no_times(path: &Path) -> Unreadable {
    Unreadable { path: path.to_owned(), cause: Cause::Ledger(NO_TIMES.to_owned()) }
}

fn leave_out_earlier(mut report: Report, seconds: f64, path: &Path) -> Result<Report, Unreadable> {
    let start = report.breakdown.as_ref().ok_or_else(|| no_times(path))?.duration - seconds;
    report.last = Some(seconds);
    if start <= 0.0 {
        return Ok(report);
    }
    report.findings.retain(|finding| finding.timing.last_rose.is_none_or(|time| time >= start));
    report.out_of_memory.retain(|failure| failure.memory.at >= start);
    report.warnings.retain(|warning| warning.code != Warning::OUTSIDE_GROWTH);
    report.warnings.push(Warning::new(Warning::WHOLE_RUN, NO_LEDGER));
    (report.pools, report.ranks, report.breakdown) = (Vec::new(), Vec::new(), None);
    report.derive();
    Ok(report)
}
