//! A group's figures, as the report's finding gives them.

use super::clauses;
use super::facts::Facts;
use super::groups::Group;
use super::member::{self, Member};
use crate::judge::{Growth, Reason, Teardown};
use crate::model::{Finding, Reachability, Stack, Verdict};
use gputrack_ledger::Site;
use std::collections::BTreeMap;

pub fn finding(group: &Group, facts: &Facts, stacks: Vec<Stack>) -> Finding {
    let (counted, source) = (group.counted(), &facts.sources[group.source]);
    let Some(lead) = counted.first() else { return Finding::default() };
    let sum = |part: fn(&Growth) -> f64| {
        counted.iter().filter_map(Member::growth).map(part).fold(0.0, |sum, x| sum + x)
    };
    let amount = |of: fn(&Member) -> u64| counted.iter().map(of).fold(0, u64::saturating_add);
    let calls_needed = counted.iter().filter_map(|member| member.ruling.calls_needed).max();
    Finding {
        key: group.key.clone(),
        verdict: lead.verdict(),
        per_call: sum(|growth| growth.per_call),
        blocks_per_call: sum(|growth| growth.blocks_per_call),
        noise: sum(|growth| growth.noise.powi(2)).sqrt(),
        one_time: amount(|member| member.ruling.one_time()),
        stacks,
        calls: source.calls,
        detail: clauses::detail(group, lead, facts),
        freed_by: lead.growth().and_then(|growth| growth.freed_by).map(|by| match by {
            Teardown::Exit => "exit".to_owned(),
            Teardown::Destructor => "a destructor".to_owned(),
            Teardown::Call(by) => {
                facts.sources.get(by as usize).map(|by| by.name.clone()).unwrap_or_default()
            }
        }),
        reachability: reachability(group, lead),
        calls_needed: calls_needed.filter(|_| lead.verdict() == Verdict::Inconclusive),
        curve: curve(group, facts, group.is_growing().then(|| amount(|member| member.ruling.kept))),
        ..Finding::default()
    }
}

/// A container holds all of its blocks, while stale pointers in a well-used heap can make half
/// of the lost ones look referenced.
fn reachability(group: &Group, lead: &Member) -> Option<Reachability> {
    let count = |of: fn(&Site) -> u32| {
        group.culprits().map(|member| u64::from(of(&member.site))).sum::<u64>()
    };
    match (count(|site| site.lost), count(|site| site.referenced)) {
        _ if lead.ruling.reason == Reason::Lost => Some(Reachability::Lost),
        (0, 0) => {
            group.applications().any(|member| member.site.lost > 0).then_some(Reachability::Lost)
        }
        (lost, referenced) if 5 * lost > referenced => Some(Reachability::Lost),
        _ => Some(Reachability::StillReferenced),
    }
}

/// It ends at `kept`, where that is given: a teardown's fall says nothing about the run.
fn curve(group: &Group, facts: &Facts, kept: Option<u64>) -> Vec<(u64, u64)> {
    let (counters, history) = member::closed(facts, &group.site);
    let calls = counters.cycle - 1;
    let mut points = BTreeMap::from([(1, 0)]);
    match history {
        Some(history) => points.extend(history.curve.points(calls)),
        None => points.extend(
            [
                (counters.first_call.saturating_sub(1).max(1), 0),
                (counters.peak_call.saturating_sub(1).max(1), counters.first_level),
            ]
            .into_iter()
            .take(counters.rises as usize),
        ),
    }
    points
        .extend([(counters.first_call, counters.first_level), (counters.peak_call, counters.peak)]);
    points.insert(calls, kept.unwrap_or(counters.kept()));
    points.into_iter().filter(|&(call, _)| (1..=calls).contains(&call)).collect()
}
