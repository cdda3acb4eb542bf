//! One site's verdict, for programs that have the figures of a ledger of version 1.

pub use crate::judge::Teardown;

use crate::format::moment::{Releaser, Tick};
use crate::format::v1::evidence;
use crate::format::v1::tally::{History, Tally};
use crate::judge::{self, Bound, Evidence, Keeper, Reason, Ruling};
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
    tally.level.saturating_add(tally.fall_at_exit.max(0) as u64)
}

/// Ends the last cycle, which `calls` began.
pub fn close(tally: &mut Tally, history: Option<&mut History>, calls: u64) {
    tally.advance(history, calls.max(tally.cycle).saturating_add(1));
}

/// None for a site that kept nothing. The site is timed by its row's calls.
pub fn judge(mut tally: Tally, history: Option<History>, run: Run) -> Option<Judgement> {
    let calls = run.calls.max(tally.cycle);
    let (upgraded, history) = evidence::upgrade(tally, history, calls);
    let teardown = history.as_ref().and_then(|history| match history.cohorts.releaser()? {
        (Releaser::Call(row), _) if !(run.is_teardown)(row.into()) => None,
        (Releaser::Application | Releaser::Worker, _) => None,
        (_, true) => Some(Teardown::Exit),
        (Releaser::Library, false) => Some(Teardown::Destructor),
        (Releaser::Call(row), false) => Some(Teardown::Call(row.into())),
    });
    let ruling = judge::judge(&Evidence {
        tally: &upgraded,
        history: history.as_ref(),
        calls: calls.saturating_sub(run.grace).max(upgraded.peak_call),
        threads: run.threads,
        end: Tick(tally.process_call),
        keeper: Keeper::Library,
        teardown,
        is_one_by_one: false,
        is_unsearched: false,
        bound: Bound::default(),
    })?;
    close(&mut tally, None, calls);
    let began =
        history.and_then(|history| history.cohorts.all().first().map(|first| first.first.0));
    let rising = Period {
        began: began.unwrap_or(0),
        ended: tally.process_call,
        even: ruling.growth.is_some(),
    };
    Some(Judgement { shape: shape(&ruling, calls), one_time: ruling.one_time(), rising, tally })
}

fn shape(ruling: &Ruling, calls: u64) -> Shape {
    let doubt = match ruling.reason {
        Reason::Unsure => Doubt::Slowing,
        Reason::JustStopped => Doubt::JustStopped,
        Reason::MayBeInUse => Doubt::Backlog,
        Reason::NoHistory => Doubt::NoHistory,
        _ => Doubt::FewRises,
    };
    match (ruling.growth, ruling.verdict()) {
        (Some(growth), _) => Shape::Growing(Growth {
            per_call: growth.per_call,
            blocks_per_call: growth.blocks_per_call,
            noise: growth.noise,
            began: Some(growth.began).filter(|&call| call > calls / 10),
            regular: growth.noise == 0.0,
            geometric: ruling.reason == Reason::Enlarged && growth.noise > 0.0,
            freed_by: growth.freed_by,
        }),
        (_, Verdict::LevelledOff) => Shape::LevelledOff,
        (_, Verdict::Returned) => Shape::Returned,
        (_, Verdict::OneTime) => Shape::OneTime,
        _ => Shape::Inconclusive { doubt, calls_needed: ruling.calls_needed.unwrap_or(calls) },
    }
}
