//! One finding in words.

use crate::model::{
    Finding, FindingKey, Kind, Process, Reachability, Report, Resource, Stack, Unit, Verdict,
};
use crate::numbers::{count, decimal, fractional_size, grouped, size, with_noun};
use gputrack_apis::pools::KnownPool;

/// What kept it: `cufftPlanMany`, `threads of cuInit`, `loading libcublas`, `cudaMalloc on device 1`.
pub fn subject(key: &FindingKey) -> String {
    let start = match key.kind {
        _ if key.in_workers => return "forked workers".to_owned(),
        Kind::Thread => "threads of ",
        Kind::Load => "loading ",
        Kind::Call | Kind::Pool | Kind::Heap => "",
    };
    let device = key.device.filter(|&device| device > 0).map(|it| format!(" on device {it}"));
    format!("{start}{}{}", key.api, device.unwrap_or_default())
}

/// What a leak keeps beside its own amount: `+552 B per call in cudaEventCreate`.
pub fn pinned(finding: &Finding) -> String {
    let within = if finding.key.kind == Kind::Heap { "" } else { "in " };
    format!("{} {within}{}", amount(finding), subject(&finding.key))
}

/// What a source's calls are. `told` is its finding's [`Finding::unit`].
pub fn unit(key: &FindingKey, told: Option<Unit>) -> &'static str {
    match (told, key.kind) {
        (Some(Unit::Allocation), _) => "allocation",
        (Some(Unit::Step), _) | (None, Kind::Pool) => "step",
        (None, Kind::Call) => "call",
        (None, Kind::Thread | Kind::Heap) => "GPU call",
        (None, Kind::Load) => "load",
    }
}

pub(super) fn noun(key: &FindingKey) -> &str {
    match key.resource {
        Resource::Fd => "file descriptor",
        Resource::Thread => "thread",
        _ => key.handle_type.as_deref().unwrap_or("handle"),
    }
}

/// `tensor` for the blocks of PyTorch's pool.
pub(super) fn block_noun(library: &str) -> &'static str {
    KnownPool::with_blocks(library).map_or("block", |pool| pool.1.noun)
}

/// Host memory is the default and goes unnamed.
fn of_memory(key: &FindingKey) -> String {
    if key.resource == Resource::Host {
        String::new()
    } else {
        format!(" of {} memory", key.resource)
    }
}

/// `21.5 MiB`, `8.0 MiB of device memory`, `16 plans`.
pub fn quantity(key: &FindingKey, amount: u64) -> String {
    if key.resource.is_bytes() {
        size(amount) + &of_memory(key)
    } else {
        with_noun(&grouped(amount), noun(key))
    }
}

/// The same, with host memory named too.
pub(super) fn named_quantity(key: &FindingKey, amount: u64) -> String {
    quantity(key, amount) + if key.resource == Resource::Host { " of host memory" } else { "" }
}

/// `1,200 B per call`, `1 plan per call`.
pub fn rate(key: &FindingKey, per_call: f64) -> String {
    rate_in(key, per_call, None)
}

pub fn rate_in(key: &FindingKey, rate: f64, told: Option<Unit>) -> String {
    format!("{} per {}", fractional_quantity(key, rate), unit(key, told))
}

/// The unit that a finding's rates are shown in, and how many of its calls make one. GPU calls say
/// little about the heap between them.
fn shown_unit(finding: &Finding) -> (Option<Unit>, f64) {
    let own = finding.per_step.map(|rate| (Unit::Step, rate));
    match own.or(finding.per_allocation.map(|rate| (Unit::Allocation, rate))) {
        Some((unit, rate)) if finding.key.kind == Kind::Heap && finding.per_call > 0.0 => {
            (Some(unit), rate / finding.per_call)
        }
        _ => (finding.unit, 1.0),
    }
}

/// All or a part of a finding's `per_call`.
pub fn rate_of(finding: &Finding, per_call: f64) -> String {
    let (unit, calls) = shown_unit(finding);
    rate_in(&finding.key, per_call * calls, unit)
}

pub(super) fn fractional_quantity(key: &FindingKey, amount: f64) -> String {
    if key.resource.is_bytes() {
        fractional_size(amount) + &of_memory(key)
    } else {
        with_noun(&decimal(amount), noun(key))
    }
}

pub fn peak(finding: &Finding) -> u64 {
    finding.curve.iter().map(|point| point.1).max().unwrap_or(0)
}

/// The rate of a growing finding, or what any other keeps.
pub fn amount(finding: &Finding) -> String {
    let key = &finding.key;
    match finding.verdict {
        Verdict::Growing if key.is_estimated() => {
            format!("about +{}", rate_of(finding, finding.per_call))
        }
        Verdict::Growing if key.resource.is_bytes() && finding.blocks_per_call > 0.0 => {
            let blocks = decimal(finding.blocks_per_call * shown_unit(finding).1);
            let blocks = with_noun(&blocks, block_noun(&key.library));
            format!("+{} ({blocks})", rate_of(finding, finding.per_call))
        }
        Verdict::Growing => format!("+{}", rate_of(finding, finding.per_call)),
        _ if key.is_estimated() => format!("about {}", named_quantity(key, finding.total())),
        _ if finding.one_time == 0 && peak(finding) > 0 => {
            format!("up to {}", quantity(key, peak(finding)))
        }
        Verdict::Inconclusive => named_quantity(key, finding.one_time),
        _ => quantity(key, finding.one_time),
    }
}

/// The amount, what was seen, and what growth adds up to.
pub fn observation(finding: &Finding) -> String {
    let longer = |times| format!("; the same work, run {times} as long, would tell");
    seen(finding) + &times_needed(finding).map(longer).unwrap_or_default()
}

/// How much longer a run would settle a doubt: `4 times`.
pub(super) fn times_needed(finding: &Finding) -> Option<String> {
    let times = finding.calls_needed?.div_ceil(finding.calls.max(1)).max(2);
    Some(format!("{} times", grouped(times)))
}

/// The observation without that.
pub(super) fn seen(finding: &Finding) -> String {
    let (key, own, bytes) = (&finding.key, finding.total(), finding.total_bytes);
    let detail =
        if finding.detail.is_empty() { String::new() } else { format!(", {}", finding.detail) };
    let end = match finding.verdict {
        Verdict::Growing if key.resource == Resource::Host && bytes == own && own > 0 => {
            format!("; {} in all", named_quantity(key, own))
        }
        Verdict::Growing if key.resource.is_bytes() && bytes > 0 => {
            format!("; {} in all", size(bytes))
        }
        Verdict::Growing if own > 0 => format!("; {} in all", grouped(own)),
        _ => String::new(),
    };
    amount(finding) + &detail + &end
}

/// What became of the growth.
pub fn fate(finding: &Finding) -> Option<String> {
    let them = if finding.key.resource.is_bytes() { "the blocks" } else { "them" };
    Some(match (finding.freed_by.as_deref(), finding.reachability) {
        (Some("exit"), _) => format!("Nothing freed {them} until the program exited."),
        (Some(api), _) => {
            format!("In the end {api} freed {them}, but only after all had piled up.")
        }
        (None, Some(Reachability::Lost)) => {
            format!("Lost: nothing points to {them} any more, so they can never be freed.")
        }
        (None, Some(Reachability::StillReferenced)) => {
            format!("Something still pointed to {them} at exit, such as a list or a cache.")
        }
        (None, None) => return None,
    })
}

/// The process that a finding's figures are from.
pub fn process_of<'a>(report: &'a Report, finding: &Finding) -> Option<&'a Process> {
    report.processes.get(finding.process.unwrap_or(0))
}

/// In a report of many processes, which of them have the finding.
pub fn spread(report: &Report, finding: &Finding) -> Option<String> {
    let total = report.processes.len();
    let worst = process_of(report, finding).filter(|_| total > 1)?;
    let on = if worst.host.is_empty() { String::new() } else { format!(" on {}", worst.host) };
    let (worst, all) = (worst.name() + &on, count(total, "process"));
    let seen = finding.seen_in.len();
    Some(if seen <= 1 {
        format!("Only in {worst}, of {all}.")
    } else if seen >= total {
        format!("In all {all}; most in {worst}.")
    } else {
        let processes = finding.seen_in.iter().filter_map(|&index| report.processes.get(index));
        format!("In {seen} of {all} ({}); most in {worst}.", names(processes))
    })
}

/// The first few processes by name.
pub fn names<'a>(mut processes: impl Iterator<Item = &'a Process>) -> String {
    let names: Vec<String> = processes.by_ref().take(4).map(Process::name).collect();
    names.join(", ") + if processes.next().is_some() { ", ..." } else { "" }
}

/// `a, b and c`.
pub(super) fn listed(mut items: Vec<String>) -> Option<String> {
    let last = items.pop()?;
    Some(if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) })
}

/// What one call path contributes to its finding.
pub fn share(finding: &Finding, stack: &Stack) -> String {
    match stack.verdict {
        Verdict::Growing => format!("+{}", rate_of(finding, stack.per_call)),
        verdict => format!("{verdict}, {}", quantity(&finding.key, stack.kept)),
    }
}

/// The whole process's use, at the first and the last sample.
pub fn totals(process: &Process) -> Option<String> {
    let [first, .., last] = &process.totals[..] else { return None };
    let rss = format!("RSS {} -> {}", size(first.rss), size(last.rss));
    let fds = format!("descriptors {} -> {}", first.fds, last.fds);
    Some(format!("{rss}, {fds}, threads {} -> {}", first.threads, last.threads))
}
