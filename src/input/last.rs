//! Reads only the last part of each process's run, for `report --last`.

use super::unreadable::{Cause, Unreadable};
use super::{file, folder};
use anyhow::Result;
use gputrack_ledger::Error;
use gputrack_report::{Report, Warning, read_last};
use std::path::Path;

const NO_TIMES: &str = "it has no times of a whole run, which --last needs";
const NO_LEDGER: &str = "the process has ended and left no ledger, so --last only leaves out what \
    rose earlier, and the figures are those of the whole run; --keep-ledger keeps one";

pub fn load_last(path: &Path, seconds: f64) -> Result<Report> {
    let read = |path: &Path| read(path, seconds);
    if !path.is_dir() {
        return Ok(read(path)?);
    }
    // A report is the better source of anything else, but only a ledger knows when each block was born.
    folder::merge(path, read, |stem| {
        let ledger = folder::file_of(stem, folder::LEDGER);
        read(&ledger).or_else(|_| {
            let (file, report) = folder::read_process(stem)?;
            leave_out_earlier(report, seconds, &file)
        })
    })
}

fn read(path: &Path, seconds: f64) -> Result<Report, Unreadable> {
    // A pipe can be read only once.
    match if path.is_file() { read_last(path, seconds) } else { Err(Error::NotALedger) } {
        Ok(report) => report.ok_or_else(|| no_times(path)),
        Err(_) => leave_out_earlier(file::read(path)?, seconds, path),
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
    report.warnings.retain(|warning| warning.code != Warning::OUTSIDE_GROWTH);
    report.warnings.push(Warning::new(Warning::WHOLE_RUN, NO_LEDGER));
    (report.pools, report.breakdown) = (Vec::new(), None);
    report.derive();
    Ok(report)
}
