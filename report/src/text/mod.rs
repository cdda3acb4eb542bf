//! The text view, and the wording that the other views share with it.
//!
//! `phrases`, `frames` and `overview` give plain strings that may hold anything the watched program
//! supplied. Each view escapes them for its own medium; here `Page` does.

mod attach;
mod breakdown;
mod clock;
mod compilations;
pub mod explanation;
mod footer;
pub mod frames;
mod full;
pub mod holders;
mod listing;
pub mod live_sets;
pub mod overview;
mod page;
pub mod phrases;
pub mod ranks;
mod regions;
mod sentences;
mod summary;

pub use attach::held_at_attach;
pub use breakdown::{breakdown_lines, divided, part_name, pool_line, standby_line};
pub use full::full;
pub use page::{Page, Style, printable};
pub use regions::region_lines;
pub use sentences::describe;
pub use summary::summary;
