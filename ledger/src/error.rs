//! Why a ledger can't be read.

use super::layout::VERSION;
use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    Io(io::Error),
    NotALedger,
    Newer(u32),
    Truncated,
    Damaged(&'static str),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::NotALedger => f.write_str("not a gputrack ledger"),
            Self::Newer(version) => write!(
                f,
                "ledger version {version} is newer than this gputrack reads ({VERSION}); upgrade gputrack"
            ),
            Self::Truncated => f.write_str("the ledger is truncated"),
            Self::Damaged(what) => write!(f, "the ledger is damaged: {what}"),
        }
    }
}

impl std::error::Error for Error {}
