//! A group's figures, as the report's finding gives them.

use super::clauses;
use super::facts::{Facts, RowFacts};
use super::groups::Group;
use super::member::Member;
use crate::format::site::Site;
use crate::format::tally::{BUCKETS, History};
use crate::report::{Finding, Reachability, Stack, Verdict};
use crate::verdict::{self, Growth, Shape, Teardown};
use std::collections::BTreeMap;

impl Group {
    pub fn finding(&self, facts: &Facts, stacks: Vec<Stack>) -> Finding {
        let row = &facts.rows[self.row];
        let Some(first) = self.counted().first() else { return Finding::default() };
        let growths = || self.counted().iter().filter_map(Member::growth);
        let sum = |part: fn(&Growth) -> f64| growths().map(part).fold(0.0, |sum, x| sum + x);
        let counted = self.counted().iter();
        let calls_needed = counted.clone().filter_map(|member| match member.judgement.shape {
            Shape::Inconclusive { calls_needed, .. } => Some(calls_needed),
            _ => None,
        });
        Finding {
            key: self.key.clone(),
            verdict: first.verdict(),
            per_call: sum(|growth| growth.per_call),
            blocks_per_call: sum(|growth| growth.blocks_per_call),
            noise: sum(|growth| growth.noise.powi(2)).sqrt(),
            one_time: counted.fold(0, |sum, member| member.judgement.one_time.saturating_add(sum)),
            stacks,
            calls: row.calls,
            detail: clauses::detail(self, first, row),
            freed_by: first.growth().and_then(|growth| growth.freed_by).map(|by| match by {
                Teardown::Exit => "exit".to_owned(),
                Teardown::Destructor => "a destructor".to_owned(),
                Teardown::Call(by) => {
                    facts.rows.get(by as usize).map(|by| by.name.clone()).unwrap_or_default()
                }
            }),
            reachability: self.reachability(),
            calls_needed: calls_needed.max().filter(|_| first.verdict() == Verdict::Inconclusive),
            curve: self.curve(facts.ledger.history_of(&self.site), row),
            ..Finding::default()
        }
    }

    /// A container holds all of its blocks, while stale pointers in a well-used heap can make half
    /// of the lost ones look referenced.
    fn reachability(&self) -> Option<Reachability> {
        let count =
            |of: fn(&Site) -> u32| self.culprits().map(|m| u64::from(of(&m.site))).sum::<u64>();
        match (count(|site| site.lost), count(|site| site.referenced)) {
            (0, 0) => None,
            (lost, referenced) if 5 * lost > referenced => Some(Reachability::Lost),
            _ => Some(Reachability::StillReferenced),
        }
    }

    fn curve(&self, mut history: Option<History>, row: &RowFacts) -> Vec<(u64, u64)> {
        let mut tally = self.site.tally;
        let calls = row.calls.max(tally.cycle);
        verdict::close(&mut tally, history.as_mut(), calls);
        let mut points = BTreeMap::from([(1, 0), (calls, tally.level)]);
        match history {
            Some(history) => {
                let ends = (0..BUCKETS).map(|i| (history.span_of(i).1, history.buckets[i].level));
                points.extend(ends.filter(|&(call, _)| call < calls));
            }
            None => points.extend(
                [
                    (tally.first_call.saturating_sub(1).max(1), 0),
                    (tally.peak_call.saturating_sub(1).max(1), tally.first_level),
                ]
                .into_iter()
                .take(tally.rises as usize),
            ),
        }
        points.extend([(tally.first_call, tally.first_level), (tally.peak_call, tally.peak)]);
        // The fall at exit says nothing about the run.
        points.insert(calls, verdict::kept(&tally));
        points.into_iter().filter(|&(call, _)| call > 0).collect()
    }
}
