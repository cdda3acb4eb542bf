//! The ledger's format: the file that the shim keeps up to date while the program runs.
//!
//! It is a header and some tagged tables, each of one kind of little-endian record. A reader skips
//! tags that it doesn't know, and the tail of a record that has grown.
//!
//! [`records`] and [`site`] are the records, and [`tally`], [`history`] and [`cohorts`] are how a site
//! changes. [`layout`] says where they are in the file. A [`snapshot`] is a ledger as it was read, whatever its version.

pub mod cohorts;
pub mod error;
pub mod history;
pub mod layout;
pub mod losses;
pub mod marks;
pub mod moment;
pub mod python_line;
pub mod read;
pub mod recent;
pub mod records;
pub mod regions;
pub mod site;
pub mod snapshot;
pub mod table;
pub mod tally;
pub mod timeline;
pub mod v1;
