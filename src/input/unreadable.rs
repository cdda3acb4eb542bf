//! Why a file cannot be read, and the limits that it may pass.

use gputrack_report::SCHEMA;
use std::path::PathBuf;
use std::{fmt, io};

pub const MAX_MIB: u64 = 256;
pub const MAX_DEPTH: usize = 64;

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
    Vanished,
    TooLarge,
    TooDeep,
    Foreign,
    /// It is of many processes, where that of one is needed.
    Merged,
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
            Cause::Vanished => write!(
                f,
                "its process made GPU calls, but its ledger could not be written or was deleted"
            ),
            Cause::TooLarge => write!(f, "larger than the limit of {MAX_MIB} MiB"),
            Cause::TooDeep => {
                write!(f, "nested deeper than the limit of {MAX_DEPTH} levels")
            }
            Cause::Foreign => write!(f, "not a gputrack report or ledger"),
            Cause::Merged => write!(
                f,
                "a merged report lacks each process's figures; name the folder that it was made from"
            ),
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
