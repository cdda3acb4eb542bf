//! What is said of a site.

use crate::format::tally::Tally;
use crate::report::Verdict;

/// Fewer rises than this are never called growth.
pub const MIN_RISES: u32 = 8;

/// The run that a site is judged against.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// The row's calls.
    pub calls: u64,
    /// How many threads made them.
    pub threads: u64,
    /// Calls at the end that need bring no rise, such as the clean-up that a thread's row counts.
    pub grace: u64,
    /// Whether a call of this row that frees everything ends its parent, as opposed to flushing.
    pub is_teardown: &'a dyn Fn(u32) -> bool,
}

/// What freed a site's growth all at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Teardown {
    Exit,
    Destructor,
    Call(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    pub per_call: f64,
    pub blocks_per_call: f64,
    /// The standard error of `per_call`.
    pub noise: f64,
    /// The call from which it was steady, where it began late.
    pub began: Option<u64>,
    /// Every rise is the same size.
    pub regular: bool,
    /// Ever larger rises ever further apart, as of a buffer that doubles.
    pub geometric: bool,
    pub freed_by: Option<Teardown>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    FewRises,
    Slowing,
    /// The level rose, but old blocks are freed too: a queue that is falling behind.
    Backlog,
    /// It stopped, but too lately or after too many rises to trust that.
    JustStopped,
    /// It rose in steps while the application had ever more objects open.
    Pool,
    /// The ledger had no room for the site's history.
    NoHistory,
}

/// A [`Verdict`] with what was found out on the way to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Growing(Growth),
    Inconclusive { doubt: Doubt, calls_needed: u64 },
    LevelledOff,
    Returned,
    OneTime,
}

/// When a site rose, counted in all of the process's GPU calls.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub began: u64,
    /// When most of the rises had happened.
    pub ended: u64,
    /// The rises came at an even pace, as they do in a loop.
    pub even: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    pub shape: Shape,
    /// What is kept at the end, apart from growth.
    pub one_time: u64,
    pub rising: Period,
    /// The site's figures with the last cycle closed.
    pub tally: Tally,
}

impl Shape {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Growing(_) => Verdict::Growing,
            Self::Inconclusive { .. } => Verdict::Inconclusive,
            Self::LevelledOff => Verdict::LevelledOff,
            Self::Returned => Verdict::Returned,
            Self::OneTime => Verdict::OneTime,
        }
    }
}

impl Judgement {
    pub fn growth(&self) -> Option<&Growth> {
        match &self.shape {
            Shape::Growing(growth) => Some(growth),
            _ => None,
        }
    }
}

/// What the program had when it began to exit: destructors tidy up what it kept all along.
pub fn kept(tally: &Tally) -> u64 {
    tally.level.saturating_add(fall_at_exit(tally))
}

pub(super) fn fall_at_exit(tally: &Tally) -> u64 {
    tally.fall_at_exit.max(0) as u64
}
