//! The summary: whether anything is wrong, then for each problem how much, whose it is, where it is
//! and what to do next, and last where the process's memory went.

use super::live_sets::{self, Paragraph};
use super::overview::{self, Problem};
use super::{
    Page, Style, breakdown, explanation, footer, frames, listing, phrases, ranks, regions,
};
use crate::model::callers::python_caller;
use crate::model::{Cause, Finding, Holder, Kind, Report, Stack, Verdict};
use crate::numbers::{self, grouped, with_noun};

const PROBLEMS_SHOWN: usize = 4;
const ROWS_SHOWN: usize = 3;
const RANKS_SHOWN: usize = 8;
const DOUBT: (Style, &str) = (Style::Doubtful, "inconclusive");

/// The summary that fits a screen. `report_path` is the JSON file, where there is one.
pub fn summary(report: &Report, report_path: Option<&str>, colour: bool) -> String {
    let mut page = opening(report, colour, ROWS_SHOWN);
    let problems = overview::problems(report);
    for problem in problems.iter().take(PROBLEMS_SHOWN) {
        leak(&mut page, report, problem, ROWS_SHOWN);
        page.gap();
    }
    left_out(&mut page, problems.len().saturating_sub(PROBLEMS_SHOWN), "more leak");

    // A failed allocation has said what the device held, and no longer run can settle a doubt.
    let is_full = report.fatal_failures().any(|failure| !failure.is_kill());
    let doubts = overview::with_verdict(report, Verdict::Inconclusive).filter(|_| !is_full);
    let mut doubts = Vec::from_iter(doubts);
    overview::largest_first(&mut doubts);
    // Those that say what would settle them lead.
    doubts.sort_by_key(|doubt| doubt.calls_needed.is_none() && doubt.remedy.is_none());
    for doubt in doubts.iter().take(ROWS_SHOWN) {
        page.finding(DOUBT, doubt, &phrases::seen(doubt));
        stacks_and_lines(&mut page, report, &Vec::from_iter(doubt.stacks.first()), None);
        let longer = |times| format!("To find out, run the same work at least {times} as long.");
        let next = phrases::times_needed(doubt).map(longer).into_iter().chain(doubt.remedy.clone());
        page.sentences("  next", &Vec::from_iter(next));
    }
    left_out(&mut page, doubts.len().saturating_sub(ROWS_SHOWN), "more inconclusive finding");
    page.warnings(&overview::warnings(report));
    side_by_side(&mut page, report, RANKS_SHOWN);

    let mut lines = breakdown::brief_lines(report);
    lines.retain(|(label, _)| !is_full || *label != "device");
    memory(&mut page, &lines);
    // A healthy run needs only the sums.
    if !is_full && (lines.is_empty() || overview::answer(report).0 != Style::Good) {
        page.sentences("one-time", one_time(report).as_slice());
    }
    let libraries = Some(footer::libraries(report)).filter(|all| !all.is_empty());
    page.sentences("libraries", libraries.as_slice());
    if let Some(path) = report_path {
        page.line(Style::Plain, &format!("Report: {path}"));
    }
    page.finish()
}

pub(super) fn opening(report: &Report, colour: bool, most_failures: usize) -> Page {
    let mut page = Page::new(colour);
    let (style, answer) = overview::answer(report);
    page.put(Style::Plain, &format!("gputrack: {}: ", overview::watched(report)));
    page.line(style, &answer);
    if style == Style::Good {
        let calls = with_noun(&grouped(report.gpu_calls()), "GPU call");
        let is_heap_clear = report.breakdown.is_some() && report.warnings.is_empty();
        let between = if is_heap_clear { ", or in the host memory between them" } else { "" };
        page.line(Style::Plain, &format!("No leak was found in {calls}{between}."));
    }
    page.gap();
    let failures = live_sets::failures(report);
    for (failure, Paragraph { label, headline, .. }) in failures.iter().take(most_failures) {
        page.label(label.0, label.1).wrapped(Style::Strong, headline);
        let why = live_sets::explanation(report, failure);
        page.sentences("  why", &why.cause);
        let first = overview::problems(report).first().map(|it| explanation::next_step(it.cause));
        if failure.cause == Cause::Growth && first.is_some_and(|it| why.advice.contains(&it)) {
            page.sentences("  next", &["Mend the leak below, which is this growth.".to_owned()]);
            continue;
        }
        if failure.fatal && !failure.is_kill() {
            let stacks = Vec::from_iter([&failure.stack].into_iter().chain(&why.stack));
            places(&mut page, Vec::new(), listing::lines(report, &stacks, why.holder.as_ref()));
        }
        page.sentences("  next", &why.advice);
    }
    left_out(&mut page, failures.len().saturating_sub(most_failures), "more failure");
    page.gap();
    page
}

/// Where the process's memory went.
pub(super) fn memory(page: &mut Page, lines: &[(&str, String)]) {
    page.gap();
    lines
        .iter()
        .for_each(|(label, line)| page.label(Style::Plain, label).wrapped(Style::Plain, line));
}

/// The table of a job's processes and devices.
pub(super) fn side_by_side(page: &mut Page, report: &Report, most_rows: usize) {
    page.gap();
    let ranks::Table { rows, remarks } = ranks::table(report, most_rows);
    let styled = |row: ranks::Row| {
        (if row.is_marked { Style::Strong } else { Style::Plain }, row.cells.into())
    };
    page.table(&ranks::TITLES, &Vec::from_iter(rows.into_iter().map(styled)));
    for (label, line) in remarks {
        page.label(Style::Doubtful, label).wrapped(Style::Plain, &line);
    }
}

pub(super) fn row(page: &mut Page, finding: &Finding) {
    let verdict = finding.verdict.to_string();
    let label = match finding.verdict {
        Verdict::Growing => (Style::Bad, "GROWING"),
        Verdict::Inconclusive => DOUBT,
        _ => (Style::Plain, &*verdict),
    };
    page.finding(label, finding, &phrases::observation(finding));
}

pub(super) fn leak(page: &mut Page, report: &Report, problem: &Problem, most_regions: usize) {
    let finding = problem.cause;
    row(page, finding);
    let lines = regions::region_lines(report, finding);
    lines.iter().take(most_regions).for_each(|line| page.under(Style::Strong, line));
    page.sentences("", &explanation::how_much(report, finding));
    page.sentences("  whose", &explanation::whose(report, finding));

    let mut stacks = Vec::from_iter(&finding.stacks);
    // Beside a line of Python, a stack that has only a framework's native frames says nothing.
    let interest = |stack: &Stack| (stack.verdict, python_caller(stack).is_none());
    let most = stacks.iter().map(|stack| interest(stack)).min();
    stacks.retain(|stack| Some(interest(stack)) == most);
    stacks.dedup_by_key(|stack| frames::outline(stack));
    // An API's name says much of where it grows. Other sources stand for all lines.
    stacks.truncate(if finding.key.kind.is_gpu_library() { 1 } else { ROWS_SHOWN });
    stacks_and_lines(page, report, &stacks, finding.holders.first());
    page.sentences("  next", &[explanation::next_step(finding)]);
}

fn stacks_and_lines(page: &mut Page, report: &Report, stacks: &[&Stack], holder: Option<&Holder>) {
    let outlines = stacks.iter().map(|stack| frames::outline(stack)).collect();
    places(page, outlines, listing::lines(report, stacks, holder));
}

/// Code is never wrapped.
fn places(page: &mut Page, outlines: Vec<String>, sources: Vec<String>) {
    let outlines = outlines.iter().map(|line| (Style::Plain, line));
    let lines = outlines.chain(sources.iter().map(|line| (Style::Strong, line)));
    for (index, (style, line)) in lines.enumerate() {
        page.label(Style::Plain, if index == 0 { "  where" } else { "" }).line(style, line);
    }
}

fn left_out(page: &mut Page, number: usize, noun: &str) {
    if number > 0 {
        page.under(Style::Faint, &format!("and {}", numbers::count(number, noun)));
    }
}

/// The largest amounts that stay and do not grow. A runtime's start-up often lands in a growing
/// finding, beside its growth.
fn one_time(report: &Report) -> Option<String> {
    let beside =
        report.growing().filter(|it| it.key.kind != Kind::Heap && it.key.resource.is_bytes());
    let mut findings = Vec::from_iter(overview::settled(report).into_iter().chain(beside));
    findings.retain(|finding| finding.one_time > 0);
    overview::largest_first(&mut findings);
    let cost = |Finding { key, one_time, verdict, .. }: &Finding| {
        let beside = if *verdict == Verdict::Growing { " beside its leak" } else { "" };
        format!("{} in {}{beside}", phrases::quantity(key, *one_time), phrases::subject(key))
    };
    let more = findings.len().checked_sub(ROWS_SHOWN).filter(|&more| more > 0);
    let more = more.map(|more| numbers::count(more, "smaller amount"));
    let all =
        phrases::listed(findings.into_iter().take(ROWS_SHOWN).map(cost).chain(more).collect());
    all.map(|all| all + ". These requested sizes were not seen to grow.")
}
