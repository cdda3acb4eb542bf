//! The summary: the answer, then as much as fits a screen.

use super::overview::{self, Problem};
use super::{Page, Style, account, clock, footer, frames, numbers, outside, phrases, regions};
use crate::model::document::Document;
use crate::model::{Finding, Report, Verdict};
use std::collections::BTreeSet;

const PROBLEMS_SHOWN: usize = 4;
const ROWS_SHOWN: usize = 3;

/// The summary that fits a screen. `report_path` is the JSON file, where there is one.
pub fn summary(report: &Document, report_path: Option<&str>, colour: bool) -> String {
    let mut page = opening(report, colour);
    let problems = overview::problems(report);
    for problem in problems.iter().take(PROBLEMS_SHOWN) {
        growth(&mut page, report, problem);
    }
    left_out(&mut page, problems.len().saturating_sub(PROBLEMS_SHOWN), "more leak");
    let outside_calls: Vec<_> = report.growing_outside().collect();
    for entry in outside_calls.iter().take(ROWS_SHOWN) {
        outside::outside_row(&mut page, report, entry);
        page.gap();
    }
    left_out(&mut page, outside_calls.len().saturating_sub(ROWS_SHOWN), "more place");
    if let Some(doubt) = report.outside.iter().find(|entry| entry.verdict != Verdict::Growing) {
        outside::outside_row(&mut page, report, doubt);
    }

    let doubts: Vec<&Finding> = overview::with_verdict(report, Verdict::Inconclusive).collect();
    let start_up = beside_growth(report);
    let settled = overview::settled(report).into_iter().chain(&start_up).collect();
    for (mut findings, noun) in [(doubts, "more inconclusive finding"), (settled, "more finding")] {
        overview::largest_first(&mut findings);
        for finding in findings.iter().take(ROWS_SHOWN) {
            row(&mut page, finding);
            if let Some(stack) =
                finding.stacks.first().filter(|_| finding.verdict == Verdict::Inconclusive)
            {
                page.under(Style::Faint, &frames::outline(stack));
            }
        }
        left_out(&mut page, findings.len().saturating_sub(ROWS_SHOWN), noun);
        let remedies: BTreeSet<_> =
            findings.iter().filter_map(|finding| finding.remedy()).collect();
        remedies.iter().for_each(|remedy| page.under(Style::Plain, remedy));
    }
    page.warnings(&outside::warnings(report));

    page.gap();
    footer::lines(report).iter().for_each(|line| page.line(Style::Plain, line));
    if let Some(path) = report_path {
        page.line(Style::Plain, &format!("Report: {path}"));
    }
    page.finish()
}

pub(super) fn opening(report: &Document, colour: bool) -> Page {
    let mut page = Page::new(colour);
    let (style, answer) = outside::answer(report);
    page.put(Style::Plain, &format!("gputrack: {}: ", clock::watched(report)));
    page.line(style, &answer);
    page.gap();
    for (label, line) in account::account_lines(report) {
        page.label(Style::Plain, label).line(Style::Plain, &line);
    }
    page.gap();
    page
}

pub(super) fn row(page: &mut Page, finding: &Finding) {
    match finding.verdict {
        Verdict::Growing => page.finding((Style::Bad, "GROWING"), finding),
        Verdict::Inconclusive => page.finding((Style::Doubtful, "inconclusive"), finding),
        verdict => page.finding((Style::Plain, &verdict.to_string()), finding),
    }
}

fn growth(page: &mut Page, report: &Document, problem: &Problem) {
    page.finding_among((Style::Bad, "GROWING"), problem.cause, &report.findings);
    regions::put(page, &regions::region_lines(report, problem.cause), ROWS_SHOWN);
    for sentence in phrases::explanation(report, problem.cause) {
        page.under(Style::Plain, &sentence);
    }
    clock::timing_of(report, problem.cause).inspect(|timing| page.under(Style::Plain, timing));
    let mut stacks: Vec<_> = problem.cause.stacks.iter().collect();
    stacks.sort_by_key(|stack| stack.verdict);
    // One finding stands for the tensors of all lines.
    for stack in stacks.iter().take(if problem.cause.key.is_tensors() { ROWS_SHOWN } else { 1 }) {
        page.under(Style::Faint, &frames::outline(stack));
    }
    for pinned in problem.pinned.iter().take(ROWS_SHOWN) {
        let (amount, subject) = (phrases::amount(pinned), phrases::subject(&pinned.key));
        page.under(Style::Plain, &format!("pins {amount} under {subject}"));
    }
    left_out(page, problem.pinned.len().saturating_sub(ROWS_SHOWN), "more pinned amount");
    page.gap();
}

fn left_out(page: &mut Page, number: usize, noun: &str) {
    if number > 0 {
        page.under(Style::Faint, &format!("and {}", numbers::count(number, noun)));
    }
}

/// What growing findings also keep once, which is where a runtime's start-up often lands.
fn beside_growth(report: &Report) -> Vec<Finding> {
    let once = |finding: &Finding| Finding {
        key: finding.key.clone(),
        one_time: finding.one_time,
        detail: "apart from its growth".to_owned(),
        ..Finding::default()
    };
    report.growing().filter(|f| f.one_time > 0 && f.key.resource.is_bytes()).map(once).collect()
}
