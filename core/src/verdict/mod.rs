//! From one site's figures to its verdict. Plain data in, plain data out.
//!
//! [`trend`] looks at the level over the call number, and [`survivors`] at the birth dates of
//! the blocks that are left. [`evidence`] weighs the two: growth has to show in one without the
//! other speaking against it.

mod evidence;
mod survivors;
#[cfg(test)]
mod tests;
mod trend;

use crate::ledger::tally::{History, Tally};
use crate::report::Verdict;
use evidence::Evidence;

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

fn fall_at_exit(tally: &Tally) -> u64 {
    tally.fall_at_exit.max(0) as u64
}

/// Ends the last cycle, which `calls` began.
pub fn close(tally: &mut Tally, history: Option<&mut History>, calls: u64) {
    tally.advance(history, calls.max(tally.cycle).saturating_add(1));
}

/// None for a site that kept nothing.
pub fn judge(mut tally: Tally, mut history: Option<History>, run: Run) -> Option<Judgement> {
    let run = Run { calls: run.calls.max(tally.cycle), threads: run.threads.max(1), ..run };
    close(&mut tally, history.as_mut(), run.calls);
    let evidence = Evidence::new(&tally, history.as_ref(), run);
    let (shape, grown) = evidence.shape()?;
    let left = if shape == Shape::Returned { tally.level } else { kept(&tally) };
    let rising = evidence.period();
    Some(Judgement { shape, one_time: left.saturating_sub(grown), rising, tally })
}
