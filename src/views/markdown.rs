//! A report as Markdown, in sections that the vendor report shares.

use super::draft::Draft;
use super::{command_line, cycle};
use gputrack_report::text::live_sets::{self, Paragraph};
use gputrack_report::text::overview::{self, Problem};
use gputrack_report::text::{explanation, frames, phrases, ranks};
use gputrack_report::{Finding, Process, Report, Verdict, names, numbers, text};
use std::collections::BTreeSet;

pub fn report(report: &Report) -> String {
    let mut draft = Draft::default();
    let (watched, (_, answer)) = (overview::watched(report), overview::answer(report));
    draft.heading(1, &format!("gputrack: {watched}: {answer}"));
    warnings(&mut draft, report);
    for (_, Paragraph { label, headline, sentences }) in live_sets::failures(report) {
        draft.notice(&format!("{}:", label.1), &headline);
        draft.list(&sentences);
    }
    breakdown(&mut draft, report);
    let ranks::Table { rows, remarks } = ranks::table(report, usize::MAX);
    draft.table(ranks::TITLES, rows.into_iter().map(|row| row.cells));
    remarks.iter().for_each(|(label, line)| draft.notice(&format!("{label}:"), line));
    for each in overview::problems(report) {
        problem(&mut draft, report, &each);

        draft.list(&text::region_lines(report, each.cause));
    }
    other_findings(&mut draft, report, usize::MAX);
    platform(&mut draft, report);
    command(&mut draft, report);
    draft.finish()
}

pub(super) fn breakdown(draft: &mut Draft, report: &Report) {
    let line = |(label, line): (&str, String)| {
        if label.is_empty() { line } else { format!("{label}: {line}") }
    };
    draft.list(&text::breakdown_lines(report).into_iter().map(line).collect::<Vec<_>>());
}

pub(super) fn warnings(draft: &mut Draft, report: &Report) {
    for warning in overview::warnings(report) {
        draft.notice(&format!("Warning, {}:", warning.code), &warning.message);
    }
}

pub(super) fn problem(draft: &mut Draft, report: &Report, problem: &Problem) {
    let finding = problem.cause;
    draft.heading(2, &format!("Growing: {}", phrases::subject(&finding.key)));
    let mut facts = vec![phrases::observation(finding) + "."];
    facts.extend(explanation::sentences(report, finding));
    facts.extend(
        problem
            .pinned
            .iter()
            .map(|pinned| format!("Part of this leak: {}.", phrases::pinned(pinned))),
    );
    draft.list(&facts);

    let calls = phrases::process_of(report, finding).map_or(&[][..], |p| &p.recent_calls);
    let calls = if finding.key.kind.is_gpu_library() { calls } else { &[] };
    if let Some(round) = cycle::repeating(calls, &finding.key.api) {
        draft.paragraph("The program repeats these calls:");
        draft.code(round.into_iter().map(|(call, times)| match times {
            1 => call.to_owned(),
            _ => format!("{call}  ({times} times)"),
        }));
    } else if !calls.is_empty() {
        draft.paragraph("No repeating sequence with this call was recorded. The last calls were:");
        draft.code(&calls[calls.len().saturating_sub(20)..]);
    }
    stacks(draft, finding);
}

fn stacks(draft: &mut Draft, finding: &Finding) {
    let mut modules = BTreeSet::new();
    for stack in finding.stacks.iter().filter(|stack| stack.verdict == Verdict::Growing) {
        draft.paragraph(&format!(
            "{} from this stack, innermost first:",
            phrases::share(finding, stack)
        ));
        draft.code(frames::listing(stack));
        modules.extend(
            stack.frames.iter().filter_map(|f| Some((f.module.as_ref()?, f.build_id.as_ref()?))),
        );
    }
    let rows =
        modules.into_iter().map(|(path, id)| [names::file_name(path).to_owned(), id.clone()]);
    draft.table(["File", "Build ID"], rows);
}

pub(super) fn other_findings(draft: &mut Draft, report: &Report, most: usize) {
    let others = overview::not_growing(report);
    if others.is_empty() {
        return;
    }
    draft.heading(2, "Other findings");
    let row =
        |f: &&Finding| [f.verdict.to_string(), phrases::subject(&f.key), phrases::observation(f)];
    draft.table(["Verdict", "API", "Kept"], others.iter().take(most).map(row));
    if others.len() > most {
        draft.paragraph(&format!(
            "The JSON has {}.",
            numbers::count(others.len() - most, "smaller one")
        ));
    }
}

pub(super) fn platform(draft: &mut Draft, report: &Report) {
    draft.heading(2, "Platform");
    let facts = overview::platform_facts(&report.platform).into_iter();
    draft.list(&facts.map(|(label, value)| format!("{label}: {value}")).collect::<Vec<_>>());
    let rows = report.libraries.iter().map(|library| {
        [
            overview::release(library),
            library.path.clone(),
            library.build_id.clone().unwrap_or_default(),
        ]
    });
    draft.table(["Library", "Path", "Build ID"], rows);
}

/// Of many processes, the command of the one with the worst finding.
pub(super) fn command(draft: &mut Draft, report: &Report) {
    let worst = report.findings.first().and_then(|finding| phrases::process_of(report, finding));
    let Some(process): Option<&Process> = worst.or(report.processes.first()) else { return };
    draft.heading(2, "Command");
    if report.processes.len() > 1 {
        let all = numbers::count(report.processes.len(), "process");
        draft.paragraph(&format!("That of {}, one of {all}:", process.name()));
    }
    draft.code(command_line(process).lines());
}
