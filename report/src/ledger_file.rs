//! Reads a ledger's file, whose writer may still be running.

use crate::analysis;
use crate::model::Ended;
use crate::model::document::Document;
use gputrack_ledger::Error;
use gputrack_ledger::Snapshot;
use gputrack_ledger::has_writer;
use gputrack_ledger::parse;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// No release will write a ledger larger than this.
const MAX_SIZE: u64 = 4 << 30;

/// The report of a ledger file, with the verdicts as they stand.
pub fn read_document(path: &Path) -> Result<Document, Error> {
    with_ledger(path, |ledger, ended| analysis::report(&ledger, ended))
}

/// The same for its last so many seconds. None for a ledger that has no times.
pub fn read_last(path: &Path, seconds: f64) -> Result<Option<Document>, Error> {
    with_ledger(path, |ledger, ended| analysis::report_of_last(ledger, ended, seconds))
}

fn with_ledger<T>(path: &Path, work: impl FnOnce(Snapshot, Ended) -> T) -> Result<T, Error> {
    let file = File::open(path).map_err(Error::Io)?;
    let is_running = has_writer(&file);
    let mut bytes = Vec::new();
    file.take(MAX_SIZE).read_to_end(&mut bytes).map_err(Error::Io)?;
    let ledger = parse(&bytes)?;
    let ended = match (ledger.exited, is_running) {
        (true, _) => Ended::Exit,
        (false, true) => Ended::Running,
        (false, false) => Ended::Abnormal,
    };
    Ok(work(ledger, ended))
}
