//! The summary: the answer, then as much as fits a screen.

use super::live_sets::{self, Paragraph};
use super::overview::{self, Problem};
use super::{Page, Style, breakdown, footer, frames, phrases, ranks, regions};
use crate::model::{Finding, Kind, Report, Verdict};
use crate::numbers;
use std::collections::BTreeSet;

const PROBLEMS_SHOWN: usize = 4;
const ROWS_SHOWN: usize = 3;
const RANKS_SHOWN: usize = 8;

/// The summary that fits a screen. `report_path` is the JSON file, where there is one.
pub fn summary(report: &Report, report_path: Option<&str>, colour: bool) -> String {
    let mut page = opening(report, colour, ROWS_SHOWN, RANKS_SHOWN);
    let problems = overview::problems(report);
    for problem in problems.iter().take(PROBLEMS_SHOWN) {
        growth(&mut page, report, problem);
    }
    left_out(&mut page, problems.len().saturating_sub(PROBLEMS_SHOWN), "more leak");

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
            findings.iter().filter_map(|finding| finding.remedy.as_ref()).collect();
        remedies.iter().for_each(|remedy| page.under(Style::Plain, remedy));
    }
    page.warnings(&overview::warnings(report));

    page.gap();
    footer::lines(report).iter().for_each(|line| page.line(Style::Plain, line));
    if let Some(path) = report_path {
        page.line(Style::Plain, &format!("Report: {path}"));
    }
    page.finish()
}

pub(super) fn opening(
    report: &Report,
    colour: bool,
    most_failures: usize,
    most_ranks: usize,
) -> Page {
    let mut page = Page::new(colour);
    let (style, answer) = overview::answer(report);
    page.put(Style::Plain, &format!("gputrack: {}: ", overview::watched(report)));
    page.line(style, &answer);
    page.gap();
    let failures = live_sets::failures(report);
    for (_, Paragraph { label, headline, sentences }) in failures.iter().take(most_failures) {
        page.label(label.0, label.1).line(Style::Strong, headline);
        sentences.iter().for_each(|sentence| page.under(Style::Plain, sentence));
    }
    left_out(&mut page, failures.len().saturating_sub(most_failures), "more failure");
    page.gap();
    for (label, line) in breakdown::breakdown_lines(report) {
        page.label(Style::Plain, label).line(Style::Plain, &line);
    }
    page.gap();
    let ranks::Table { rows, remarks } = ranks::table(report, most_ranks);
    let styled = |row: ranks::Row| {
        (if row.is_marked { Style::Strong } else { Style::Plain }, row.cells.into())
    };
    page.table(&ranks::TITLES, &Vec::from_iter(rows.into_iter().map(styled)));
    remarks
        .iter()
        .for_each(|(label, line)| page.label(Style::Doubtful, label).line(Style::Plain, line));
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

/// A growing finding's row, its largest regions, and its sentences.
pub(super) fn explained(page: &mut Page, report: &Report, finding: &Finding, most_regions: usize) {
    row(page, finding);
    let lines = regions::region_lines(report, finding);
    lines.iter().take(most_regions).for_each(|line| page.under(Style::Strong, line));
    phrases::explanation(report, finding).iter().for_each(|line| page.under(Style::Plain, line));
}

fn growth(page: &mut Page, report: &Report, problem: &Problem) {
    explained(page, report, problem.cause, ROWS_SHOWN);
    let mut stacks: Vec<_> = problem.cause.stacks.iter().collect();
    stacks.sort_by_key(|stack| stack.verdict);
    // An API's name says much of where it grows. Other sources stand for all lines.
    let most = if problem.cause.key.kind.is_gpu_library() { 1 } else { ROWS_SHOWN };
    let mut outlines: Vec<_> = stacks.into_iter().map(frames::outline).collect();
    outlines.dedup();
    outlines.iter().take(most).for_each(|outline| page.under(Style::Faint, outline));
    for pinned in problem.pinned.iter().take(ROWS_SHOWN) {
        page.under(Style::Plain, &format!("pins {}", phrases::pinned(pinned)));
    }
    left_out(page, problem.pinned.len().saturating_sub(ROWS_SHOWN), "more pinned amount");
    let is_behind = |it: &&Finding| it.caused_by.as_ref() == Some(&problem.cause.key);
    let doubts = report.findings.iter().filter(|it| it.verdict == Verdict::Inconclusive);
    for doubt in doubts.filter(is_behind) {
        page.under(Style::Plain, &format!("pins {}", phrases::pinned(doubt)));
    }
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
    let in_libraries = report.growing().filter(|finding| finding.key.kind != Kind::Heap);
    in_libraries.filter(|f| f.one_time > 0 && f.key.resource.is_bytes()).map(once).collect()
}
