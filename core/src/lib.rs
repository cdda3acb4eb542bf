//! Everything in gputrack that needs neither hooks nor unsafe code.
//!
//! Data goes one way: hooks -> ledger -> verdicts -> report -> views.
//!
//! - [`api`] and [`handles`] are the tables: which functions are GPU calls, and what each creates
//!   or releases. The shim asks them while the program runs.
//! - `format` is the file that the shim keeps, and the arithmetic of its records.
//! - `judge` gives one site its verdict. `analysis` makes a whole ledger into a [`report`],
//!   with the machine and libraries from [`platform`].
//! - [`ledger`], [`verdict`] and [`assemble`] offer those to other programs.
//! - [`text`] is the summary and the full text, and the wording that the command's views share.
//! - [`options`] and [`files`] are the variables and file names that shim and command agree on.
//!
//! docs/architecture.md explains the words that recur: row, site, charge, level and rise.

#![forbid(unsafe_code)]

mod analysis;
pub mod api;
pub mod assemble;
pub mod files;
mod format;
pub mod handles;
#[doc(hidden)]
pub mod internal;
mod judge;
pub mod ledger;
mod ledger_file;
pub mod options;
pub mod platform;
mod python;
pub mod report;
mod symbols;
#[cfg(test)]
mod testing;
pub mod text;
mod trace;
pub mod verdict;
