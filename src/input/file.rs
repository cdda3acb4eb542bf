//! Reads one file, or says why it cannot be read.

use super::json;
use super::unreadable::{Cause, MAX_MIB, Unreadable};
use gputrack_report::{FileCache, Report, read_ledger};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub const LEDGER: &str = "ledger";

pub fn is_named_ledger(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == LEDGER)
}

pub fn read(path: &Path, cache: &FileCache) -> Result<Report, Unreadable> {
    by_content(path, cache).map_err(|cause| Unreadable { path: path.to_owned(), cause })
}

fn by_content(path: &Path, cache: &FileCache) -> Result<Report, Cause> {
    let limit = MAX_MIB << 20;
    let mut file = File::open(path).map_err(|error| match path.read_link() {
        Ok(local) if error.kind() == io::ErrorKind::NotFound && is_named_ledger(path) => {
            Cause::OnAnotherNode(local)
        }
        _ => Cause::Io(error),
    })?;
    let mut bytes = Vec::new();
    file.by_ref().take(64).read_to_end(&mut bytes).map_err(Cause::Io)?;
    if gputrack_ledger::is_ledger(&bytes) {
        return read_ledger(path, cache).map_err(|error| Cause::Ledger(error.to_string()));
    }
    if file.metadata().map_err(Cause::Io)?.len() > limit {
        return Err(Cause::TooLarge);
    }
    // A pipe has no size to ask for.
    file.take(limit).read_to_end(&mut bytes).map_err(Cause::Io)?;
    if bytes.len() as u64 > limit { Err(Cause::TooLarge) } else { json::parse(&bytes) }
}
