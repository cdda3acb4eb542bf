//! From a ledger to its report: the one function that the shim and the command both call.
//!
//! [`groups`] gathers the sites by API and resource. [`bounds`] says what limits each, [`member`] puts
//! it before the judge, and [`figures`] makes a finding of each group. [`owner`] says whose growth it
//! is, [`stacks`] says where, and [`clauses`] puts it in words. [`outside`] notices growth that no
//! finding explains.

mod bounds;
mod clauses;
mod facts;
mod figures;
mod groups;
mod member;
mod outside;
mod owner;
mod stacks;

use crate::format::site::SiteId;
use crate::format::snapshot::Snapshot;
use crate::platform;
use crate::report::{Ended, Finding, Report, Resource, SCHEMA, Verdict, Warning};
use facts::Facts;

/// The sites whose host blocks pile up.
pub fn growing_host_sites(ledger: &Snapshot) -> Vec<SiteId> {
    let groups = bounds::judge_all(&Facts::read(ledger));
    let host = groups.iter().filter(|group| group.key.resource == Resource::Host);
    host.flat_map(|group| group.culprits()).map(|member| member.id).collect()
}

/// Those, and the ones that would be a leak if nothing pointed to their blocks.
pub fn host_sites_to_search(ledger: &Snapshot) -> Vec<SiteId> {
    let groups = bounds::judge_all(&Facts::read(ledger));
    let host = groups.iter().filter(|group| group.key.resource == Resource::Host);
    let worth_it = host.flat_map(|group| {
        group.members.iter().filter(|member| member.may_be_lost).chain(group.culprits())
    });
    worth_it.map(|member| member.id).collect()
}

pub fn report(ledger: &Snapshot, ended: Ended) -> Report {
    let facts = Facts::read(ledger);
    let process = facts.process(ended);
    let groups = bounds::judge_all(&facts);

    let mut stacks = stacks::for_groups(&facts, &groups, process.all_stacks).into_iter();
    let mut findings: Vec<Finding> = groups
        .iter()
        .map(|group| figures::finding(group, &facts, stacks.next().unwrap_or_default()))
        .collect();
    owner::assign(&facts, &groups, &mut findings);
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
    warnings.extend(outside::growth(&process.totals, &findings, &groups, facts.calls));
    let mut machine = platform::machine(&process);
    machine.glibc.clone_from(&ledger.description.glibc);
    machine.allocator.clone_from(&ledger.description.allocator);
    Report {
        schema: SCHEMA,
        gputrack: env!("CARGO_PKG_VERSION").to_owned(),
        processes: vec![process],
        platform: machine,
        libraries,
        apis: facts.apis(),
        findings,
        warnings,
    }
}
