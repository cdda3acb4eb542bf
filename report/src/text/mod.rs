//! The text view, and the wording that the other views share with it.
//!
//! `numbers`, `phrases`, `frames` and `overview` give plain strings that may hold anything the
//! watched program supplied. Each view escapes them for its own medium; here `Page` does.

pub mod frames;
pub mod location;
pub mod numbers;
pub mod overview;
pub mod phrases;

pub mod account;
pub mod clock;
mod footer;
pub mod full;
pub mod outside;
mod page;
pub mod regions;
pub mod summary;

pub use account::{account_lines, part_name, pool_line};
pub use clock::{duration, timing_of, timing_of_outside, watched};
pub use full::full;
pub use location::source_line;
pub use outside::{
    amount as outside_amount, answer, observation as outside_observation, place, warnings,
};
pub use page::{Page, Style, printable};
pub use phrases::observation_in_all;
pub use regions::{region_lines, region_lines_outside};
pub use summary::summary;
