//! From a ledger to its [`Report`], and from a report to words.
//!
//! `judge` gives one site its verdict. `analysis` makes a whole ledger into findings, with names
//! from `symbols`, and the machine and its libraries from [`platform`]. [`text`] puts them in words.

#![forbid(unsafe_code)]

mod analysis;
mod judge;
mod ledger_file;
mod model;
pub mod platform;
mod symbols;
pub mod text;

pub use analysis::{host_sites_to_search, live, report};
pub use judge::thresholds;
pub use ledger_file::{read_document, read_last};
pub use model::*;
pub use platform::listing::only_listed_gpus;
