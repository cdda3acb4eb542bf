//! How often a program compiles, and what that keeps.

use super::{frames, phrases};
use crate::model::callers::caller;
use crate::model::{Finding, FindingKey, Kind, Report, Resource, Unit};
use crate::numbers::{grouped, size, with_noun};
use gputrack_apis::habits::{Purpose, purpose};
use std::collections::BTreeMap;

/// "JAX compiles again and again at train.py:9: 2 modules per step. Each module keeps about ..."
pub fn line(report: &Report, finding: &Finding) -> Option<String> {
    let compiler = finding.compiler.as_ref()?;
    let at = finding.stacks.iter().find_map(|stack| caller(stack).filter(|it| it.line.is_some()));
    let at = at.map(|frame| format!(" at {}", frames::place(frame))).unwrap_or_default();
    let start = format!("{compiler} compiles again and again{at}");
    Some(match finding.key.resource {
        Resource::Handle => format!("{start}: {}.{}", pace(report, finding), cost(report, finding)),
        _ => start + ".",
    })
}

/// Where steps can't be told, the launches show how little each piece of code is used.
fn pace(report: &Report, finding: &Finding) -> String {
    let amount = phrases::quantity(&finding.key, finding.total());
    let is_launch = |api: &str| purpose(api) == Purpose::Compute && !api.contains("HostFunc");
    let launching = report.apis.iter().filter(|api| is_launch(&api.name));
    match (finding.per_step, launching.fold(0, |sum, api| api.calls.saturating_add(sum))) {
        (Some(rate), _) => phrases::rate_in(&finding.key, rate, Some(Unit::Step)),
        (None, launches) if launches == 0 || report.processes.len() > 1 => amount,
        (None, launches) => format!("{amount} for {}", with_noun(&grouped(launches), "launch")),
    }
}

fn cost(report: &Report, finding: &Finding) -> String {
    let mut kept = BTreeMap::<Resource, u64>::new();
    // The heap's mappings are in use, while a GPU call's are mostly address space.
    let is_used = |key: &FindingKey| key.resource != Resource::Mapped || key.kind == Kind::Heap;
    let parts = report.growing().filter(|part| part.caused_by.as_ref() == Some(&finding.key));
    for part in parts.filter(|part| part.key.resource.is_bytes() && is_used(&part.key)) {
        let sum = kept.entry(part.key.resource).or_default();
        *sum = sum.saturating_add(part.total() / finding.total().max(1));
    }
    let amounts = kept.iter().map(|(of, &bytes)| format!("{} of {of} memory", size(bytes)));
    let all = amounts.reduce(|some, more| format!("{some} and {more}"));
    let noun = phrases::noun(&finding.key);
    all.map(|all| format!(" Each {noun} keeps about {all}.")).unwrap_or_default()
}
