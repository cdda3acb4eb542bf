//! Makes the report of a ledger, whose writer may still be running.

use crate::analysis::workers::{self, WorkerReading};
use crate::model::Ended;
use crate::model::Report;
use crate::{FileCache, analysis, text};
use gputrack_ledger::Error;
use gputrack_ledger::Snapshot;
use gputrack_ledger::has_writer;
use std::fs::File;
use std::path::Path;

/// The one way from a ledger to its report, in the shim at exit and in the command otherwise.
pub fn report(ledger: &Snapshot, ended: Ended) -> Report {
    described(analysis::whole_run(ledger, ended, &FileCache::default()))
}

/// Adds what was read of its forked workers to the report of one process. False if that is nothing.
pub fn add_workers(report: &mut Report, readings: &[WorkerReading]) -> bool {
    let is_added = workers::add(report, readings);
    report.derive();
    text::describe(report);
    is_added
}

fn described(mut report: Report) -> Report {
    text::describe(&mut report);
    report
}

/// The report of a ledger file, with the verdicts as they stand.
pub fn read_ledger(path: &Path, cache: &FileCache) -> Result<Report, Error> {
    with_ledger(path, |ledger, ended| described(analysis::whole_run(&ledger, ended, cache)))
}

/// The same for its last so many seconds. None for a ledger that has no times.
pub fn read_last(path: &Path, seconds: f64, cache: &FileCache) -> Result<Option<Report>, Error> {
    with_ledger(path, |ledger, ended| analysis::last(ledger, ended, seconds, cache).map(described))
}

fn with_ledger<T>(path: &Path, work: impl FnOnce(Snapshot, Ended) -> T) -> Result<T, Error> {
    let file = File::open(path).map_err(Error::Io)?;
    let is_running = has_writer(&file);
    let mut buffer = Vec::new();
    let ledger = gputrack_ledger::read(&file, &mut buffer)?;
    let ended = match (ledger.exited, is_running) {
        (true, _) => Ended::Exit,
        (false, true) => Ended::Running,
        (false, false) => Ended::Abnormal,
    };
    Ok(work(ledger, ended))
}
