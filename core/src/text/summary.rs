//! The summary: the answer, then as much as fits a screen.

use super::overview::{self, Problem};
use super::{Page, Style, frames, numbers, phrases};
use crate::report::{Finding, Report, Verdict};

const PROBLEMS_SHOWN: usize = 4;
const ROWS_SHOWN: usize = 3;

/// The summary that fits a screen. `report_path` is the JSON file, where there is one.
pub fn summary(report: &Report, report_path: Option<&str>, colour: bool) -> String {
    let mut page = opening(report, colour);
    let problems = overview::problems(report);
    for problem in problems.iter().take(PROBLEMS_SHOWN) {
        growth(&mut page, report, problem);
    }
    left_out(&mut page, problems.len().saturating_sub(PROBLEMS_SHOWN), "more leak");

    let doubts: Vec<&Finding> = overview::with_verdict(report, Verdict::Inconclusive).collect();
    let settled = overview::settled(report);
    for (findings, noun) in [(doubts, "more inconclusive finding"), (settled, "smaller finding")] {
        findings.iter().take(ROWS_SHOWN).for_each(|finding| row(&mut page, finding));
        left_out(&mut page, findings.len().saturating_sub(ROWS_SHOWN), noun);
    }
    page.warnings(&report.warnings);

    page.gap();
    libraries(&mut page, report);
    if let Some(path) = report_path {
        page.line(Style::Plain, &format!("Report: {path}"));
    }
    page.finish()
}

pub(super) fn opening(report: &Report, colour: bool) -> Page {
    let mut page = Page::new(colour);
    let (style, answer) = overview::answer(report);
    page.put(Style::Plain, &format!("gputrack: {}: ", overview::watched(report)));
    page.line(style, &answer);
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

fn growth(page: &mut Page, report: &Report, problem: &Problem) {
    row(page, problem.cause);
    for sentence in phrases::explanation(report, problem.cause) {
        page.under(Style::Plain, &sentence);
    }
    if let Some(stack) = problem.cause.stacks.iter().min_by_key(|stack| stack.verdict) {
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

/// The libraries that leak with their folders, then the others by version alone.
fn libraries(page: &mut Page, report: &Report) {
    const OTHERS_SHOWN: usize = 6;
    let (named, others): (Vec<_>, Vec<_>) = report.libraries.iter().partition(|library| {
        report.libraries.len() == 1 || report.growing().any(|f| f.key.library == library.library)
    });
    let mut parts = Vec::new();
    for library in named.iter().take(OTHERS_SHOWN) {
        let folder = library.path.rsplit_once('/').map_or(&*library.path, |(folder, _)| folder);
        parts.push(format!("{} ({folder})", overview::release(library)));
    }
    parts.extend(others.iter().take(OTHERS_SHOWN).map(|library| overview::release(library)));
    if report.libraries.len() > parts.len() {
        parts.push(format!("{} more", report.libraries.len() - parts.len()));
    }
    parts.extend(report.platform.driver.iter().map(|version| format!("driver {version}")));
    if !parts.is_empty() {
        page.line(Style::Plain, &parts.join(", "));
    }
}
