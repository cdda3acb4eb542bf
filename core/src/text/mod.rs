//! The text view, and the wording that the other views share with it.
//!
//! `numbers`, `phrases`, `frames` and `overview` give plain strings that may hold anything the
//! watched program supplied. Each view escapes them for its own medium; here `Page` does.

pub mod frames;
pub(crate) mod location;
pub mod numbers;
pub mod overview;
pub mod phrases;

pub(crate) mod account;
pub(crate) mod clock;
mod footer;
pub(crate) mod full;
pub(crate) mod outside;
mod page;
pub(crate) mod regions;
pub(crate) mod summary;

pub use full::full;
pub use page::{Page, Style, printable};
pub use summary::summary;
