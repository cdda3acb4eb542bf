//! A whole report in words: its problems, its answer and its platform.

use super::{Style, phrases};
use crate::model::{
    Ended, Finding, FindingKey, Library, Platform, Report, Resource, Verdict, Warning,
};
use crate::numbers::{count, duration};
use gputrack_apis::Family;
use std::collections::{BTreeSet, HashMap};

/// One thing to fix: a growing finding, with the growth that its objects keep alive.
pub struct Problem<'a> {
    pub cause: &'a Finding,
    pub pinned: Vec<&'a Finding>,
}

/// Every growing finding, each in exactly one problem, in the report's order.
pub fn problems(report: &Report) -> Vec<Problem<'_>> {
    const LONGEST_CHAIN: usize = 8;
    let growing: HashMap<&FindingKey, &Finding> = report.growing().map(|f| (&f.key, f)).collect();
    let mut problems = Vec::new();
    let mut places = HashMap::new();
    for finding in report.growing() {
        let chain = std::iter::successors(Some(finding), |link| {
            let parent = growing.get(link.caused_by.as_ref()?).copied();
            parent.filter(|parent| parent.key != link.key)
        });
        let chain: Vec<&Finding> = chain.take(LONGEST_CHAIN).collect();
        // A chain that does not end is a circle, and explains nothing.
        let cause = if chain.len() < LONGEST_CHAIN { chain[chain.len() - 1] } else { finding };
        let place = *places.entry(std::ptr::from_ref(cause)).or_insert_with(|| {
            problems.push(Problem { cause, pinned: Vec::new() });
            problems.len() - 1
        });
        if !std::ptr::eq(problems[place].cause, finding) {
            problems[place].pinned.push(finding);
        }
    }
    for problem in &mut problems {
        problem.pinned.sort_by_key(|finding| interest(finding));
    }
    problems
}

/// Memory that is really used goes first, since mappings are mostly address space.
fn interest(finding: &Finding) -> (bool, bool) {
    (!finding.key.resource.is_bytes(), finding.key.resource == Resource::Mapped)
}

pub(super) fn largest_first(findings: &mut [&Finding]) {
    findings.sort_by_key(|finding| (interest(finding), std::cmp::Reverse(finding.one_time)));
}

/// Without the inconclusive ones that a growing finding explains.
pub fn with_verdict(report: &Report, verdict: Verdict) -> impl Iterator<Item = &Finding> {
    let is_explained = |it: &Finding| it.verdict == Verdict::Inconclusive && it.caused_by.is_some();
    report.findings.iter().filter(move |it| it.verdict == verdict && !is_explained(it))
}

/// The findings that neither grow nor might, largest first.
pub fn settled(report: &Report) -> Vec<&Finding> {
    let mut findings: Vec<&Finding> =
        report.findings.iter().filter(|finding| finding.verdict > Verdict::Inconclusive).collect();
    largest_first(&mut findings);
    findings
}

/// The inconclusive findings, then the settled ones.
pub fn not_growing(report: &Report) -> Vec<&Finding> {
    let doubts = report.findings.iter().filter(|it| it.verdict == Verdict::Inconclusive);
    doubts.chain(settled(report)).collect()
}

/// `./fft_loop (pid 4711)`, `./solver (4 processes), last 10 min`.
pub fn watched(report: &Report) -> String {
    let programs: BTreeSet<&str> = report.processes.iter().map(|p| p.program()).collect();
    let mut notes = vec![match &report.processes[..] {
        [only] => only.name(),
        many => count(many.len(), "process"),
    }];
    for (ended, words) in [(Ended::Running, "still running"), (Ended::Abnormal, "ended abnormally")]
    {
        match report.processes.iter().filter(|process| process.ended == ended).count() {
            0 => {}
            all if all == report.processes.len() => notes.push(words.to_owned()),
            some => notes.push(format!("{some} {words}")),
        }
    }
    let shown: Vec<&str> = programs.iter().copied().take(3).collect();
    let more = if programs.len() > shown.len() { ", ..." } else { "" };
    let period = report.last.map(|seconds| format!(", last {}", duration(seconds)));
    format!("{}{more} ({}){}", shown.join(", "), notes.join(", "), period.unwrap_or_default())
}

pub const UNTESTED: &str = "no call was repeated, so growth is untested";

pub fn is_untested(report: &Report) -> bool {
    report.apis.iter().all(|api| api.calls <= 1)
}

/// The report in a few words, and how alarming they are.
pub fn answer(report: &Report) -> (Style, String) {
    let leaks = problems(report).len();
    let doubts = with_verdict(report, Verdict::Inconclusive).count();
    let doubts = if doubts > 0 { format!(", {doubts} inconclusive") } else { String::new() };
    if report.fatal_failures().next().is_some() {
        let leaks = if leaks > 0 { format!(", {}", count(leaks, "leak")) } else { String::new() };
        (Style::Bad, format!("out of memory{leaks}"))
    } else if leaks > 0 {
        let gap = if report.has_gap() { ", not fully measured" } else { "" };
        (Style::Bad, format!("{}{}{doubts}{gap}", count(leaks, "leak"), odd_one_out(report)))
    } else if report.has_gap() {
        (Style::Doubtful, format!("not fully measured{doubts}"))
    } else if report.gpu_calls() == 0 {
        (Style::Doubtful, "no GPU call was seen".to_owned())
    } else if !doubts.is_empty() {
        (Style::Doubtful, format!("no clear leak{doubts}"))
    } else if is_untested(report) {
        (Style::Doubtful, UNTESTED.to_owned())
    } else {
        (Style::Good, "nothing grows in GPU calls".to_owned())
    }
}

/// Without the one that a growing finding of the heap says better.
pub fn warnings(report: &Report) -> Vec<Warning> {
    let has_heap = report.growing().any(|finding| finding.key.is_own_heap());
    let others =
        report.warnings.iter().filter(|it| !has_heap || it.code != Warning::OUTSIDE_GROWTH);
    others.cloned().collect()
}

/// Names the process where, of many, only one grows.
fn odd_one_out(report: &Report) -> String {
    let growing: BTreeSet<_> = report.growing().flat_map(|finding| &finding.seen_in).collect();
    let only = report.growing().next().filter(|_| growing.len() == 1 && report.processes.len() > 1);
    only.and_then(|finding| phrases::process_of(report, finding))
        .map_or_else(String::new, |process| format!(" in {}", process.name()))
}

/// A family as its vendor writes it: `cuFFT`.
pub fn title(library: &str) -> &str {
    Family::by_name(library).map_or(library, |family| family.title)
}

/// `cuFFT 7.0.28`.
pub fn release(library: &Library) -> String {
    let title = title(&library.library);
    library
        .version
        .as_ref()
        .map_or_else(|| title.to_owned(), |version| format!("{title} {version}"))
}

/// What is known of the machine, as labels and values.
pub fn platform_facts(platform: &Platform) -> Vec<(&'static str, String)> {
    let list = |items: &[String]| Some(items.join(", ")).filter(|list| !list.is_empty());
    let facts = [
        ("GPU", list(&platform.gpus)),
        ("driver", platform.driver.clone()),
        ("OpenCL ICDs", list(&platform.opencl_icds)),
        ("OS", platform.os.clone()),
        ("kernel", platform.kernel.clone()),
        ("CPU", platform.arch.clone()),
        ("glibc", platform.glibc.clone()),
        ("allocator", platform.allocator.clone()),
    ];
    facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}
