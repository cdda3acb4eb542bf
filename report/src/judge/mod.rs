//! From one site's [`Evidence`] to its [`Judgement`]. Plain data in, plain data out.
//!
//! A [`site`] is asked which of its blocks never came back ([`survivors`]), and whether more of
//! those keep coming ([`trend`]). Its [`lows`] can overrule that either way, and a rise at the
//! run's [`ending`] may be no repetition. A block that is replaced by ever larger ones has no
//! survivors, and shows in its [`peaks`].
//!
//! [`decide`] tries growth first, then [`doubts`] and known [`limits`], and last [`rest`]. [`rate`]
//! measures what grows. Every threshold is in [`thresholds`]. Growth that has no site at all is
//! [`unexplained`], and what [`standby`] saw must show in a total too. docs/verdicts.md says the same for users.

mod decide;
mod doubts;
mod ending;
mod evidence;
mod judgement;
mod limits;
mod lows;
mod peaks;
mod rate;
mod rest;
mod site;
pub mod standby;
mod survivors;
pub mod thresholds;
mod trend;
mod unexplained;

#[cfg(test)]
mod play;
#[cfg(test)]
mod tests;

pub use decide::{judge, may_be_lost};
pub use evidence::{Bound, Calls, Cycle, Evidence, Keeper, Objects, Teardown, Work};
pub use judgement::{Growth, Judgement};
pub use lows::only_replaces;
pub use unexplained::steady_rise;
