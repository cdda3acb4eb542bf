//! What the judge says of a site.

use super::evidence::Teardown;
use crate::model::{Reason, Verdict};
use gputrack_ledger::Tick;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Growth {
    pub per_call: f64,
    pub blocks_per_call: f64,
    /// The standard error of `per_call`.
    pub noise: f64,
    /// What it adds up to.
    pub total: u64,
    /// The first and the last call that added to it.
    pub began: u64,
    pub ended: u64,
    /// The same by the process's clock.
    pub first_birth: Tick,
    pub last_birth: Tick,
    /// Whether its next step is overdue.
    pub has_stopped: bool,
    pub freed_by: Option<Teardown>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    pub reason: Reason,
    /// Set when growing.
    pub growth: Option<Growth>,
    /// What the site held at the end of the work.
    pub kept: u64,
    /// How many calls left something that is still there.
    pub steps: u64,
    /// The call by which it had reached its level.
    pub peak_call: u64,
    /// How many calls of its API would tell. Set when inconclusive.
    pub calls_needed: Option<u64>,
}

impl Growth {
    /// Whether its blocks get larger, and not more.
    pub fn is_table(&self) -> bool {
        self.blocks_per_call == 0.0
    }

    /// The calls that it took, with the wait for its first block.
    pub fn span(&self) -> f64 {
        let wait = if self.blocks_per_call > 0.0 { 1.0 / self.blocks_per_call } else { 0.0 };
        self.ended.saturating_sub(self.began) as f64 + wait.max(1.0)
    }
}

impl Judgement {
    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }

    /// What is kept apart from the growth.
    pub fn one_time(&self) -> u64 {
        self.kept.saturating_sub(self.growth.map_or(0, |growth| growth.total))
    }
}
