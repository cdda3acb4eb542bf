//! Reads one file, or says why it cannot be read.

use super::folder::is_named_ledger;
use super::json;
use gputrack_core::ledger;
use gputrack_core::report::{Report, SCHEMA};
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const MAX_MIB: u64 = 256;

#[derive(Debug)]
pub struct Unreadable {
    pub path: PathBuf,
    pub cause: Cause,
}

#[derive(Debug)]
pub enum Cause {
    Io(io::Error),
    /// A link to a ledger on some node's local disk, which is not this one's.
    OnAnotherNode(PathBuf),
    Empty,
    TooLarge,
    TooDeep,
    Foreign,
    Truncated,
    NewerSchema(u64),
    Damaged(String),
    Ledger(String),
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.path.display())?;
        match &self.cause {
            Cause::Io(error) => write!(f, "{error}"),
            Cause::OnAnotherNode(local) => write!(
                f,
                "a link to {}, which is not here; read it on the node where the process ran",
                local.display()
            ),
            Cause::Empty => write!(f, "the file is empty"),
            Cause::TooLarge => write!(f, "larger than the limit of {MAX_MIB} MiB"),
            Cause::TooDeep => {
                write!(f, "nested deeper than the limit of {} levels", json::MAX_DEPTH)
            }
            Cause::Foreign => write!(f, "not a gputrack report or ledger"),
            Cause::Truncated => write!(f, "the report is truncated"),
            Cause::NewerSchema(schema) => {
                write!(
                    f,
                    "schema {schema} is newer than this gputrack reads ({SCHEMA}); upgrade it"
                )
            }
            Cause::Damaged(why) => write!(f, "the report is damaged: {why}"),
            Cause::Ledger(why) => write!(f, "{why}"),
        }
    }
}

impl std::error::Error for Unreadable {}

pub fn read(path: &Path) -> Result<Report, Unreadable> {
    by_content(path).map_err(|cause| Unreadable { path: path.to_owned(), cause })
}

fn by_content(path: &Path) -> Result<Report, Cause> {
    let limit = MAX_MIB << 20;
    let mut file = File::open(path).map_err(|error| match path.read_link() {
        Ok(local) if error.kind() == io::ErrorKind::NotFound && is_named_ledger(path) => {
            Cause::OnAnotherNode(local)
        }
        _ => Cause::Io(error),
    })?;
    if file.metadata().map_err(Cause::Io)?.len() > limit {
        return Err(Cause::TooLarge);
    }
    let mut bytes = Vec::new();
    file.by_ref().take(64).read_to_end(&mut bytes).map_err(Cause::Io)?;
    if ledger::is_ledger(&bytes) {
        return ledger::read_report(path).map_err(|error| Cause::Ledger(error.to_string()));
    }
    // A pipe has no size to ask for.
    file.take(limit).read_to_end(&mut bytes).map_err(Cause::Io)?;
    if bytes.len() as u64 > limit { Err(Cause::TooLarge) } else { json::parse(&bytes) }
}
