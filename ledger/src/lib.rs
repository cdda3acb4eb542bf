//! The ledger: the file that the shim keeps up to date while the program runs.
//!
//! It is a [`Header`] and some tagged tables, each of one kind of little-endian record. A reader
//! skips tags that it doesn't know, and the tail of a record that has grown.
//!
//! Memory comes from a [`Source`], and a [`Site`] is one call path under one source. Its
//! [`Counters`] and its [`History`] change with each allocation and free. [`parse`] reads a ledger
//! of any version into a [`Snapshot`].
//!
//! The shim and the command also agree here on [`options`], the names of [`files`], the [`trace`]
//! that a reproducer is made from, and what a [`seccomp`] filter forbids.

#![forbid(unsafe_code)]

mod cohorts;
mod counters;
mod error;
pub mod files;
mod history;
mod holder;
mod layout;
mod live_set;
mod losses;
mod marks;
mod moment;
pub mod options;
mod process;
mod python;
mod python_line;
mod read;
mod recent;
mod records;
mod regions;
pub mod seccomp;
mod site;
mod snapshot;
mod source;
pub mod standby;
mod table;
mod timeline;
pub mod trace;
mod v1;
mod v2;
mod warning;

pub use cohorts::*;
pub use counters::Counters;
pub use error::Error;
pub use history::*;
pub use holder::*;
pub use layout::*;
pub use live_set::*;
pub use losses::Event;
pub use marks::*;
pub use moment::*;
pub use process::*;
pub use python::{Origin, is_generated};
pub use python_line::PythonLine;
pub use read::{has_writer, is_ledger, parse, read};
pub use records::*;
pub use regions::*;
pub use site::*;
pub use snapshot::Snapshot;
pub use source::*;
pub use timeline::*;
pub use warning::Warning;
