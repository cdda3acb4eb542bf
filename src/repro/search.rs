//! Looks for a plan that leaks as the program does. Guesses are safe, since each is measured.

use super::history::History;
use super::leak;
use super::plan::Plan;
use super::rounds::{Round, Rounds};
use super::slice::{Reach, slice};
use super::trial::{Bench, Outcome};
use anyhow::{Context, Result};
use gputrack_apis::base_name;
use gputrack_report::Finding;
use std::collections::BTreeMap;

/// Enough leaked blocks for a verdict.
const FEWEST_CYCLES: u64 = 40;
const MOST_CYCLES: u64 = 100_000;
/// Sorts of round are tried this many at a time, and a batch that leaks is halved.
const BATCH: usize = 64;
const MOST_BATCHES: usize = 16;
/// The wider cycles are tried for this many of the commonest sorts.
const WIDENED: usize = 3;
/// How many calls that fail are taken out of one plan before it is given up.
const MOST_REPAIRS: usize = 8;

pub struct Found {
    pub plan: Plan,
    pub finding: Finding,
    pub cycles: u64,
    /// Has the rate that it must keep: the program's, or its own if no plan reached that.
    pub goal: Finding,
}

pub struct Search<'a> {
    pub history: &'a History,
    pub leak: &'a Finding,
    /// The function that every cycle must call.
    pub api: &'a str,
    pub variables: BTreeMap<String, String>,
    pub bench: Bench<'a>,
    /// The fastest of the plans that leak in the same place, but less than the program.
    pub slower: Option<Found>,
    pub setbacks: Setbacks,
}

/// The first of each kind, to explain a search that finds nothing.
#[derive(Default)]
pub struct Setbacks {
    flaw: Option<String>,
    failure: Option<String>,
    has_run: bool,
}

impl Search<'_> {
    pub fn find(&mut self, rounds: &Rounds) -> Result<Found> {
        let modes = &[false, true][..=usize::from(rounds.has_many_threads)];
        let (commonest, others) = rounds.typical.split_at(1);
        let narrow =
            others.chunks(BATCH).take(MOST_BATCHES).map(|batch| (batch, Reach::NewObjects));
        let wide =
            [Reach::PassingObjects, Reach::Library, Reach::Thread].into_iter().flat_map(|reach| {
                rounds.typical.chunks(1).take(WIDENED).map(move |round| (round, reach))
            });
        // Some leaks take many calls for each block, and some begin only late.
        let whole_run = self.leak.calls.clamp(FEWEST_CYCLES, MOST_CYCLES);
        let short = (FEWEST_CYCLES as f64 / self.leak.blocks_per_call.min(1.0)).round() as u64;
        let short = short.clamp(FEWEST_CYCLES, whole_run);
        let late = (2 * leak::onset(self.leak)).clamp(short, whole_run);
        let first = [short, late].map(|cycles| ((commonest, Reach::NewObjects), cycles));
        let then = narrow.chain(wide).map(|attempt| (attempt, short));
        let last = [Reach::NewObjects, Reach::Thread].map(|reach| ((commonest, reach), whole_run));
        for ((batch, reach), cycles) in first.into_iter().chain(then).chain(last) {
            for &on_new_threads in modes {
                if let Some(found) = self.among(batch, reach, on_new_threads, cycles)? {
                    return Ok(found);
                }
            }
        }
        self.slower.take().with_context(|| self.explain())
    }

    fn among(
        &mut self,
        rounds: &[Round],
        reach: Reach,
        on_new_threads: bool,
        cycles: u64,
    ) -> Result<Option<Found>> {
        let slices = rounds.iter().map(|&round| slice(self.history, round, reach, on_new_threads));
        let plans = slices.filter_map(|plan| {
            plan.map_err(|flaw| self.setbacks.flaw.get_or_insert(flaw.to_string()).len()).ok()
        });
        let Some(plan) = plans.reduce(|all, plan| all.join(&plan, self.history)) else {
            return Ok(None);
        };
        // The program's names mean nothing to the kernel that stands in for its compiled code.
        let stands_in = plan.calls().find_map(|call| self.history.calls[call].stands_in.as_deref());
        self.setbacks.flaw = self.setbacks.flaw.take().or(stands_in.map(str::to_owned));
        let (variables, hides_source) = (self.variables.clone(), stands_in.is_some());
        let (plan, outcome) = self.repaired(Plan { variables, hides_source, ..plan }, cycles)?;
        match (outcome, rounds) {
            (Outcome::Clean, _) | (Outcome::Failed { .. }, [_]) => Ok(None),
            (Outcome::Leaks(finding), [_]) => Ok(self.at_full_rate(plan, *finding, cycles)),
            // Each of these rounds leaks as the plan that was put aside does.
            (Outcome::Leaks(finding), _)
                if self
                    .slower
                    .as_ref()
                    .is_some_and(|it| leak::is_same_rate(&it.goal, &finding)) =>
            {
                Ok(None)
            }
            (outcome, _) => {
                for half in rounds.chunks(rounds.len().div_ceil(2)) {
                    if let Some(found) = self.among(half, reach, on_new_threads, cycles)? {
                        return Ok(Some(found));
                    }
                }
                // The leak may need rounds of both halves, such as two sizes in turn.
                Ok(match outcome {
                    Outcome::Leaks(finding) => self.at_full_rate(plan, *finding, cycles),
                    _ => None,
                })
            }
        }
    }

    /// A plan that leaks less than the program is put aside, in case none does better.
    fn at_full_rate(&mut self, plan: Plan, finding: Finding, cycles: u64) -> Option<Found> {
        if leak::is_fast_enough(self.leak, &finding) {
            return Some(Found { plan, finding, cycles, goal: self.leak.clone() });
        }
        if self.slower.as_ref().is_none_or(|best| !leak::is_fast_enough(&finding, &best.finding)) {
            self.slower = Some(Found { plan, goal: finding.clone(), finding, cycles });
        }
        None
    }

    /// Runs a plan, and again without each call that fails away from the program.
    fn repaired(&mut self, mut plan: Plan, cycles: u64) -> Result<(Plan, Outcome)> {
        let mut outcome = self.bench.measure(&plan, cycles)?;
        for _ in 0..MOST_REPAIRS {
            let Outcome::Failed { why, culprit } = &outcome else { break };
            self.setbacks.failure.get_or_insert_with(|| why.clone());
            let rest = culprit.map(|culprit| plan.without(&[culprit], self.history));
            let Some(rest) = rest.filter(|rest| self.calls_api(rest)) else { break };
            outcome = self.bench.measure(&rest, cycles)?;
            plan = rest;
        }
        self.setbacks.has_run |= !matches!(outcome, Outcome::Failed { .. });
        Ok((plan, outcome))
    }

    pub fn calls_api(&self, plan: &Plan) -> bool {
        plan.cycle.iter().any(|&call| base_name(self.history.calls[call].function.name) == self.api)
    }

    fn explain(&self) -> String {
        let Setbacks { flaw, failure, has_run } = &self.setbacks;
        let cause = match (flaw, failure) {
            (Some(flaw), _) => flaw.clone(),
            (_, Some(failure)) if !has_run => format!("its calls do not work alone: {failure}"),
            _ => "its calls do not leak alone, so the leak may depend on data, on timing, on \
                  arguments that keep changing, or on a call that gputrack cannot rebuild"
                .to_owned(),
        };
        format!(
            "cannot reproduce the leak under {}: {cause}. Send the vendor the report (`gputrack \
             bundle`), with a program of your own if you can (--attach)",
            self.leak.key.api
        )
    }
}
