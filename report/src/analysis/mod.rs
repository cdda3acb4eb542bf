//! From a ledger to its report: the one function that the shim and the command both call.
//!
//! [`groups`] gathers the sites by API and resource. [`bounds`] says what limits each, [`member`] puts
//! it before the judge, and [`figures`] makes a finding of each group. [`owner`] says whose growth it
//! is, [`stacks`] says where, and [`clauses`] puts it in words.
//!
//! Beyond GPU calls there are PyTorch's [`tensors`], frameworks' [`pools`], and the heap [`outside`]
//! calls. [`clock`] dates them all, [`account`] adds them up, and [`slopes`] notices growth that none
//! explains. [`regions`] says which named work it came from, and a report can be of one [`period`].
//! [`live`] describes sites with no verdict.

mod account;
mod bounds;
mod clauses;
mod clock;
mod facts;
mod figures;
mod groups;
pub mod live;
mod member;
mod outside;
mod owner;
mod period;
mod pools;
mod regions;
mod resident;
mod slopes;
mod stacks;
mod tensors;

use crate::model::account::Account;
use crate::model::document::{Document, Timing};
use crate::model::{Ended, Finding, FindingKey, Report, Resource, SCHEMA, Verdict, Warning};
use crate::{platform, text};
use clock::Clock;
use facts::Facts;
use gputrack_ledger::OUTSIDE;
use gputrack_ledger::SiteId;
use gputrack_ledger::Snapshot;
use groups::Group;
use regions::Regions;
use std::collections::BTreeMap;

/// The groups of host blocks that GPU calls keep.
fn host_groups(ledger: &Snapshot) -> impl Iterator<Item = Group> {
    let groups = bounds::judge_all(&Facts::read(ledger)).into_iter();
    groups.filter(|group| group.key.resource == Resource::Host && !group.site.is_by_line())
}

/// The sites whose host blocks pile up, and the ones that would be a leak if nothing pointed to their blocks.
pub fn host_sites_to_search(ledger: &Snapshot) -> Vec<SiteId> {
    let groups: Vec<Group> = host_groups(ledger).collect();
    let worth_it = groups.iter().flat_map(|group| {
        group.members.iter().filter(|member| member.may_be_lost).chain(group.culprits())
    });
    worth_it.map(|member| member.id).collect()
}

/// One for each group, those that kept nothing too. The tensors' group must be the last.
fn findings(facts: &Facts, groups: &[Group]) -> Vec<Finding> {
    let all_stacks = facts.ledger.description.process.all_stacks;
    let stacks = stacks::for_groups(facts, groups, all_stacks);
    let mut findings: Vec<Finding> = (groups.iter().zip(stacks))
        .map(|(group, stacks)| figures::finding(group, facts, stacks))
        .collect();
    let of_apis = groups.partition_point(|group| !group.key.is_tensors());
    owner::assign(facts, &groups[..of_apis], &mut findings[..of_apis]);
    for (finding, group) in findings.iter_mut().zip(groups).skip(of_apis) {
        tensors::complete(finding, group);
    }
    findings
}

fn add_time(clock: &Clock, group: &Group, finding: &mut Finding) -> Option<(FindingKey, Timing)> {
    let timing = clock.timing(&group.counted().iter().collect::<Vec<_>>());
    if group.is_growing() && !timing.still_rising {
        finding.detail = clauses::stopped(&finding.detail, timing.last_rose?, clock.end);
    }
    timing.last_rose.map(|_| (group.key.clone(), timing))
}

pub fn report(ledger: &Snapshot, ended: Ended) -> Document {
    report_by(ledger, ended, Clock::read(ledger, ended))
}

/// That of what was born in the last so many seconds. None for a ledger that has no times.
pub fn report_of_last(mut ledger: Snapshot, ended: Ended, seconds: f64) -> Option<Document> {
    let clock = Clock::read(&ledger, ended)?.of_last(seconds, &ledger);
    clock.period.as_ref().inspect(|period| ledger.forget_before(period.place()));
    Some(Document { last: Some(seconds), ..report_by(&ledger, ended, Some(clock)) })
}

fn report_by(ledger: &Snapshot, ended: Ended, clock: Option<Clock>) -> Document {
    let (facts, period) = (Facts::read(ledger), clock.as_ref().and_then(|it| it.period.as_ref()));
    let names = Regions::read(&facts, period);
    let process = facts.process(ended);
    let (between_calls, mut groups): (Vec<Group>, Vec<Group>) =
        bounds::judge_all(&facts).into_iter().partition(|group| group.key.library == OUTSIDE);
    groups.sort_by_key(|group| group.key.is_tensors());

    let mut findings = findings(&facts, &groups);
    let (mut timings, mut outside, mut pools, mut account) =
        (BTreeMap::new(), vec![], vec![], None);
    if let Some(clock) = &clock {
        let timed = groups.iter().zip(&mut findings);
        timings.extend(timed.filter_map(|(group, finding)| add_time(clock, group, finding)));
        outside = outside::entries(&facts, &between_calls, clock, &names);
        pools = pools::all(&facts, &groups, clock);
        let whole = account::of(clock, &pools);
        let place = outside::largest(&facts, &between_calls, whole.host.rise.outside);
        account =
            Some(Account { outside_place: place.as_ref().map(text::outside::place), ..whole });
    }
    pools::assign(&facts, &pools, &mut findings);
    for pool in &mut pools {
        pool.timeline = account::thinned(std::mem::take(&mut pool.timeline), |usage| usage.time);
    }
    let regions = groups.iter().filter_map(|group| {
        let regions = names.of(group.culprits(), group.counted().first()?.growth()?);
        (!regions.is_empty()).then(|| (group.key.clone(), regions))
    });
    let regions = regions.collect();
    let mut judged = groups.iter();
    findings.retain(|_| judged.next().is_some_and(|group| group.verdict().is_some()));
    Finding::rank(&mut findings);
    // One-time findings come by the hundred, and a step needs no curve.
    for finding in findings.iter_mut().filter(|f| f.verdict == Verdict::OneTime).skip(50) {
        finding.curve.clear();
    }

    let libraries = platform::libraries(&facts.files);
    let notes = ledger.notes.iter();
    let mut warnings: Vec<Warning> = notes
        .map(|note| Warning::new(&ledger.text(note.code), ledger.text(note.message)))
        .collect();
    warnings.extend_from_slice(&ledger.losses);
    warnings.extend(platform::install_warnings(&facts.files, &libraries, &process));
    warnings.extend(facts.unnamed_runtime());
    warnings.extend(outside::warning(&outside));
    if period.is_some() {
        // These are of the whole run, and no longer add up to its findings.
        (pools, account) = (Vec::new(), None);
    } else {
        let (totals, account) = (&process.totals, account.as_ref());
        warnings.extend(slopes::growth(totals, &findings, &groups, facts.calls, account));
    }
    let mut machine = platform::machine(&process);
    machine.glibc.clone_from(&ledger.description.glibc);
    machine.allocator.clone_from(&ledger.description.allocator);
    let report = Report {
        schema: SCHEMA,
        gputrack: env!("CARGO_PKG_VERSION").to_owned(),
        processes: vec![process],
        platform: machine,
        libraries,
        apis: facts.apis(),
        findings,
        warnings,
    };
    Document { report, timings, regions, outside, pools, account, last: None }
}
