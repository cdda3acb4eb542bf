//! One site of a finding, judged alone.

use super::climb::Climb;
use super::facts::Facts;
use crate::format::site::Site;
use crate::report::{Kind, Verdict};
use crate::verdict::{self, Growth, Judgement, Period, Run};

/// Added to how long a site's rises lasted, so that a few quick ones don't seem long over.
const SHORTEST_PERIOD: f64 = 16.0;

pub struct Member {
    pub index: usize,
    pub site: Site,
    pub judgement: Judgement,
    /// How many times longer than it lasted its growth has been over, counted in all GPU calls.
    pub rested: f64,
    /// It rose in a few runs, with long standstills between them.
    pub in_fits: bool,
    /// It rose while the program was doing things for the first time.
    pub in_first_pass: bool,
    /// Why its rises are not held against it.
    pub excuse: Option<Excuse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// They were over early in the run.
    StartUp,
    /// They are objects, or memory that those pin, and came as a pool's do.
    FillingPool,
    /// The run ended before the program repeated itself.
    FirstPass,
}

impl Member {
    /// None for a site that kept nothing.
    pub fn judge(facts: &Facts, index: usize, site: Site) -> Option<Self> {
        let row = facts.rows.get(site.row.index())?;
        let is_teardown = &|by: u32| {
            let waits = |name: &str| {
                ["Finish", "Synchronize", "Wait", "Flush"].iter().any(|word| name.contains(word))
            };
            by != u32::from(site.row.0)
                && facts.rows.get(by as usize).is_some_and(|by| !waits(&by.name))
        };
        let grace = if row.kind == Kind::Thread { row.calls / 16 } else { 0 };
        let run = Run { calls: row.calls, threads: row.threads, grace, is_teardown };
        let history = facts.ledger.history_of(&site);
        let judgement = verdict::judge(site.tally, history, run)?;
        let (mut in_fits, mut in_first_pass) = (false, false);
        if let Some((growth, history)) = judgement.growth().zip(history.as_ref()) {
            let (marks, rises) = (&history.rises(), judgement.tally.rises);
            let is_total = site.total.index() == index;
            let climb = Climb { growth, marks, rises, calls: row.calls, is_total };
            in_fits = climb.came_in_fits();
            in_first_pass = row.kind == Kind::Call && climb.is_a_first_pass(&facts.last_uses);
        }
        let Period { began, ended, .. } = judgement.rising;
        let since = if row.kind == Kind::Call { facts.calls.saturating_sub(ended) } else { 0 };
        let rested = since as f64 / (ended.saturating_sub(began) as f64 + SHORTEST_PERIOD);
        Some(Self { index, site, judgement, rested, in_fits, in_first_pass, excuse: None })
    }

    pub fn growth(&self) -> Option<&Growth> {
        self.judgement.growth()
    }

    pub fn verdict(&self) -> Verdict {
        self.judgement.shape.verdict()
    }

    /// Whether there are enough uneven rises for their mean to be trusted.
    pub fn is_long_and_steady(&self, growth: &Growth) -> bool {
        self.judgement.tally.rises >= 50 && growth.noise < growth.per_call / 10.0
    }
}
