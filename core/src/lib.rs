//! Everything in gputrack that needs neither hooks nor unsafe code.
//!
//! Data goes one way: hooks -> ledger -> verdicts -> report -> views.

#![forbid(unsafe_code)]

pub mod api;
pub mod assemble;
pub mod files;
pub mod handles;
pub mod ledger;
pub mod options;
pub mod platform;
pub mod report;
pub mod text;
pub mod verdict;
