//! From a ledger to its [`Report`], and from a report to words.
//!
//! `judge` gives one site its verdict. `analysis` makes a whole ledger into findings, with names
//! from `symbols`, and the machine and its libraries from [`platform`]. [`text`] puts them in words,
//! last. [`live`] describes sites to the running program.

#![forbid(unsafe_code)]

mod analysis;
mod file_cache;
mod judge;
mod ledger_file;
pub mod live;
mod model;
pub mod numbers;
pub mod platform;
pub mod source_file;
mod symbols;
pub mod text;

pub use analysis::workers::{WorkerMemory, WorkerReading};
pub use analysis::{growing_sites, host_sites_to_search};
pub use file_cache::FileCache;
pub use judge::thresholds;
pub use ledger_file::{add_workers, read_last, read_ledger, report};
pub use model::*;
pub use platform::listing::only_listed_gpus;
