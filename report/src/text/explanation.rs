//! What there is to say under a leak: how much, whose it is, and what to do next.

use super::overview::{self, Problem};
use super::phrases::{self, block_noun, listed, named_quantity, noun};
use super::{clock, compilations, holders, sentences};
use crate::model::{Finding, FindingKey, Holder, Kind, Owner, Report, Resource};
use std::collections::BTreeMap;

/// Memory below one part in so many of a leak is left to the whole report.
const LEAST_PART: u64 = 20;

/// The sentences that go under a growing finding in every view.
pub fn sentences(report: &Report, finding: &Finding) -> Vec<String> {
    let is_part = |problem: &Problem| problem.pinned.iter().any(|it| it.key == finding.key);
    if let Some(Problem { cause, .. }) = overview::problems(report).into_iter().find(is_part) {
        let (amount, subject) =
            (named_quantity(&cause.key, cause.total()), phrases::subject(&cause.key));
        return vec![format!("This is no second leak. It goes with the {amount} in {subject}.")];
    }
    [how_much(report, finding), whose(report, finding), Vec::from_iter(finding.remedy.clone())]
        .concat()
}

pub(super) fn how_much(report: &Report, finding: &Finding) -> Vec<String> {
    let problem = overview::problems(report).into_iter().find(|it| it.cause.key == finding.key);
    let also = problem.and_then(|problem| also_kept(finding, &problem.pinned));
    also.into_iter().chain(clock::timing(report, finding)).collect()
}

/// What the findings that are part of this leak add up to, by their kind of resource. A pool's
/// reserve is the memory of its blocks again, and a GPU call's mappings are mostly address space.
fn also_kept(finding: &Finding, parts: &[&Finding]) -> Option<String> {
    let is_used = |key: &FindingKey| key.resource != Resource::Mapped || key.kind == Kind::Heap;
    let mut sums = BTreeMap::<_, (&FindingKey, u64)>::new();
    for part in parts.iter().filter(|part| is_used(&part.key) && !part.is_reserve()) {
        let kind = (part.key.resource, &part.key.handle_type);
        let sum = &mut sums.entry(kind).or_insert((&part.key, 0)).1;
        *sum = sum.saturating_add(part.total());
    }
    let mut sums = Vec::from_iter(sums.into_values());
    sums.retain(|(key, sum)| !key.resource.is_bytes() || *sum > finding.total_bytes / LEAST_PART);
    sums.sort_by_key(|&(key, sum)| (!key.resource.is_bytes(), std::cmp::Reverse(sum)));
    let all = listed(sums.into_iter().map(|(key, sum)| named_quantity(key, sum)).collect())?;
    Some(format!("The same leak accounts for {all}."))
}

pub(super) fn whose(report: &Report, finding: &Finding) -> Vec<String> {
    // A pool's blocks are always referenced, and go when it does.
    let is_pools = finding.owner == Owner::Unknown && finding.pool().is_some();
    let is_held = !finding.holders.is_empty();
    let first = [
        phrases::spread(report, finding),
        compilations::line(report, finding),
        Some(ownership(finding))
            .filter(|_| finding.owner != Owner::Unknown || is_pools || !is_held),
    ];
    let fate = phrases::fate(finding).filter(|_| !is_pools && !is_held);
    first.into_iter().flatten().chain(holders::lines(&holders_of(finding))).chain(fate).collect()
}

/// Without the lengths from a search that came long before the end, which would only puzzle.
fn holders_of(finding: &Finding) -> Vec<Holder> {
    let found = finding.holders.iter().fold(0, |sum, it| it.size().saturating_add(sum));
    let is_recent = found >= finding.total() - finding.total() / 20;
    let shown = |it: &Holder| Holder { length: it.length.filter(|_| is_recent), ..it.clone() };
    finding.holders.iter().map(shown).collect()
}

/// Whose it is, and why.
fn ownership(finding: &Finding) -> String {
    let owner = match finding.owner {
        Owner::Unknown if finding.pool().is_some() => "Kept by a pool",
        Owner::Application => "Kept by the application",
        Owner::Library => "Kept by the library",
        Owner::Unknown => "Owner unknown",
    };
    match &finding.evidence {
        Some(evidence) => format!("{owner}: {}.", evidence.trim_end_matches('.')),
        None => format!("{owner}."),
    }
}

/// The finding's remedy, or else what can be said of any leak of its kind.
pub(super) fn next_step(finding: &Finding) -> String {
    let key = &finding.key;
    finding.remedy.clone().unwrap_or_else(|| match (finding.owner, key.kind) {
        (Owner::Library, _) => {
            let library = finding.manager().map_or("the library", |it| it.package);
            let repro = match (finding.manager(), key.kind) {
                (None, Kind::Call) => "`gputrack repro` writes a small program that shows it, and ",
                _ => "",
            };
            format!(
                "The fault is not in your code. Try another release of {library}, or report the \
                 leak: {repro}`gputrack bundle` packs the evidence."
            )
        }
        (_, Kind::Pool) => format!(
            "Look for what keeps these {}s, such as a list that is only added to, and have it let \
             go of them.",
            block_noun(&key.library)
        ),
        _ if key.in_workers => {
            "Look for what the workers' code keeps from one task to the next.".into()
        }
        (_, Kind::Heap) => {
            "Look for what is allocated there, and free it or let go of it once it has been used."
                .into()
        }
        (Owner::Application, _) => {
            let what = if key.resource.is_bytes() { "allocation" } else { noun(key) };
            let ended =
                if finding.manager().is_some() { "dropped" } else { sentences::verbs(key).1 };
            format!("See that each {what} is {ended} as soon as it is no longer needed.")
        }
        (Owner::Unknown, _) => format!(
            "Check that the program releases all that it gets from {}. If it does, the leak is \
             the library's.",
            overview::title(&key.library)
        ),
    })
}
