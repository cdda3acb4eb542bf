//! Divides what one report keeps, and what was alive at its peaks, among call paths.

use gputrack_report::text::{live_sets, phrases};
use gputrack_report::{Finding, Kind, Live, LiveSet, Report, Resource, Stack};
use std::cmp::Reverse;

pub struct Sample<'a> {
    /// What the memory came from, as a frame for the stacks that do not show it.
    pub source: String,
    /// None for the paths that have no stack, taken together.
    pub stack: Option<&'a Stack>,
    pub count: u64,
    pub bytes: u64,
    pub labels: Vec<(&'static str, String)>,
}

pub fn kept(report: &Report) -> Vec<Sample<'_>> {
    // What GPU libraries map is mostly the address space of their device memory.
    let is_memory =
        |it: &&Finding| it.key.resource != Resource::Mapped || it.key.kind == Kind::Heap;
    let mut findings = Vec::from_iter(report.findings.iter().filter(is_memory));
    findings.sort_by_key(|it| (!it.is_reserve(), it.pool().is_none(), Reverse(it.kept())));

    // A pool's blocks lie in memory that it took by a GPU call, and must not count twice.
    let blocks =
        findings.iter().filter(|it| it.key.kind == Kind::Pool && it.key.resource != Resource::Host);
    let mut in_pools = Vec::from_iter(blocks.map(|it| (&it.key, it.kept())));
    let mut samples = Vec::new();
    for finding in &findings {
        let (key, mut own) = (&finding.key, finding.kept());
        for (pool, left) in in_pools.iter_mut().filter(|_| key.kind == Kind::Call) {
            if pool.resource == key.resource && pool.may_share_device(key) {
                let taken = own.min(*left);
                (own, *left) = (own - taken, *left - taken);
            }
        }
        samples.extend(of_finding(report, finding, own));
    }
    samples
}

/// `own` is the part of what it keeps that no other finding has.
fn of_finding<'a>(report: &Report, finding: &'a Finding, own: u64) -> Vec<Sample<'a>> {
    let Finding { key, verdict, .. } = finding;
    let mut labels = labels(report, finding.process, key.resource, key.device);
    labels.push(("verdict", verdict.to_string()));
    let (mut amount, mut count, mut own_left) = (finding.kept(), finding.blocks, own);
    let mut paths = Vec::new();
    for stack in &finding.stacks {
        let (kept, blocks) = (stack.kept.min(amount), stack.blocks.min(count));
        (amount, count) = (amount - kept, count - blocks);
        let share = u128::from(kept) * u128::from(own) / u128::from(finding.kept().max(1));
        own_left -= share as u64;
        paths.push((Some(stack), share as u64, blocks));
    }
    paths.push((None, own_left, count));
    let sample = |(stack, amount, blocks)| {
        let (count, bytes) = if key.resource.is_bytes() { (blocks, amount) } else { (amount, 0) };
        Sample { source: phrases::subject(key), stack, count, bytes, labels: labels.clone() }
    };
    paths.into_iter().filter(|path| path.1 > 0).map(sample).collect()
}

pub fn at_peaks(report: &Report) -> impl Iterator<Item = Sample<'_>> {
    report
        .peaks
        .iter()
        .flat_map(move |peak| peak.live.iter().map(move |it| alive(report, peak, it)))
}

fn alive<'a>(report: &Report, peak: &LiveSet, live: &'a Live) -> Sample<'a> {
    let mut labels = labels(report, peak.process, peak.resource, peak.device);
    labels.extend(live.role.and_then(live_sets::role_name).map(|role| ("role", role.to_owned())));
    let source = if live.api.is_empty() { "other places" } else { &live.api }.to_owned();
    Sample { source, stack: Some(&live.stack), count: live.count, bytes: live.bytes, labels }
}

fn labels(
    report: &Report,
    process: Option<usize>,
    resource: Resource,
    device: Option<u32>,
) -> Vec<(&'static str, String)> {
    let process = report.processes.get(process.unwrap_or(0));
    let all = [
        ("resource", Some(resource.to_string())),
        ("device", device.map(|device| device.to_string())),
        ("process", process.map(|process| process.name())),
    ];
    all.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}
