//! The Markdown that a user pastes into a vendor's tracker.

mod evidence;

pub use evidence::Evidence;
pub(crate) use evidence::{Reproducer, Wheel};

use super::draft::Draft;
use super::{diff, markdown};
use crate::compare::Comparison;
use gputrack_report::text::{overview, phrases};
use gputrack_report::{Finding, Library, Owner, Report};
use pep440_rs::Version;
use std::cmp::Ordering;

/// The finding to report: a library's before any other.
fn lead(report: &Report) -> Option<&Finding> {
    let causes = overview::problems(report).into_iter().map(|problem| problem.cause);
    causes.min_by_key(|cause| (cause.owner != Owner::Library, cause.owner == Owner::Application))
}

/// The releases of the library whose API a finding is under.
fn release(report: &Report, finding: &Finding) -> String {
    let loaded = report.libraries.iter().filter(|library| library.library == finding.key.library);
    let releases: Vec<String> = loaded.map(overview::release).collect();
    if releases.is_empty() {
        overview::title(&finding.key.library).to_owned()
    } else {
        releases.join(" and ")
    }
}

/// Reasons to think again before posting.
pub fn cautions(report: &Report) -> Vec<String> {
    let problems = overview::problems(report);
    let caution = |cause: &Finding| {
        let subject = phrases::subject(&cause.key);
        let evidence = cause.evidence.as_deref().unwrap_or("see its stacks").trim_end_matches('.');
        match cause.owner {
            Owner::Library => None,
            Owner::Application => Some(format!(
                "The evidence for {subject} points at the application, not at the library: {evidence}."
            )),
            Owner::Unknown => Some(format!("The owner is not known for {subject}: {evidence}.")),
        }
    };
    let mut cautions: Vec<String> =
        problems.iter().filter_map(|problem| caution(problem.cause)).collect();
    if problems.is_empty() {
        cautions.push(format!("This run shows no leak to report: {}.", overview::answer(report).1));
    }
    cautions
}

/// `contents` says what the archive holds and what was taken out.
pub fn report(
    report: &Report,
    against: Option<&Comparison>,
    evidence: &Evidence,
    contents: &[String],
) -> String {
    let mut draft = Draft::default();
    let title = match lead(report) {
        Some(finding) => {
            let (subject, rate) =
                (phrases::subject(&finding.key), phrases::rate(&finding.key, finding.per_call));
            format!("{}: {subject} keeps {rate}", release(report, finding))
        }
        None => format!("{}: {}", overview::watched(report), overview::answer(report).1),
    };
    draft.heading(1, &title);
    cautions(report).iter().for_each(|caution| draft.notice("Before you post:", caution));
    markdown::warnings(&mut draft, report);
    draft.paragraph(&format!(
        "Measured with gputrack {}, which charges each allocation to the API call in flight. Sizes \
         are requested bytes. Offsets are return addresses, as virtual addresses in each file.",
        report.gputrack
    ));
    evidence.write(&mut draft);
    let mut problems = overview::problems(report);
    problems.sort_by_key(|problem| problem.cause.owner != Owner::Library);
    for problem in &problems {
        markdown::problem(&mut draft, report, problem);
    }

    if let Some(comparison) = against {
        other_run(&mut draft, comparison);
    }
    if report.breakdown.is_some() {
        draft.heading(2, "The whole process");
        markdown::breakdown(&mut draft, report);
    }
    markdown::other_findings(&mut draft, report, 5);
    markdown::platform(&mut draft, report);
    markdown::command(&mut draft, report);
    draft.heading(2, "Attached");
    draft.list(contents);
    draft.finish()
}

/// Calls the other run's version good only where it is seen not to have the growth.
fn other_run(draft: &mut Draft, comparison: &Comparison) {
    let reversed = crate::compare::compare(comparison.new, comparison.old);
    let is_absent = |finding: &&Finding| {
        let row =
            reversed.rows.iter().find(|row| row.old.finding.is_some_and(|f| f.key == finding.key));
        row.is_some_and(|row| row.change == crate::compare::Change::Fixed)
    };
    match lead(comparison.new).filter(is_absent) {
        Some(finding) => draft.heading(2, &good_version(comparison, finding)),
        None => draft.heading(2, "Compared with another run"),
    }
    diff::tables(draft, comparison, false);
}

/// The library that changed may lie beneath the one that was called, as a driver does.
fn good_version(comparison: &Comparison, finding: &Finding) -> String {
    let frames = || finding.stacks.iter().flat_map(|stack| &stack.frames);
    let is_involved = |library: &&Library| {
        library.library == finding.key.library
            || frames().any(|frame| frame.module.as_ref() == Some(&library.path))
    };
    let number = |library: &Library| library.version.as_ref()?.parse::<Version>().ok();
    let mut involved = Vec::from_iter(comparison.new.libraries.iter().filter(is_involved));
    involved.sort_by_key(|library| library.library != finding.key.library);
    let changed = involved.into_iter().find_map(|leaky| {
        let good = comparison.old.libraries.iter().find(|other| other.library == leaky.library)?;
        match number(good)?.cmp(&number(leaky)?) {
            Ordering::Less => Some(format!("Last good version: {}", overview::release(good))),
            Ordering::Greater => Some(format!("Fixed in {}", overview::release(good))),
            Ordering::Equal => None,
        }
    });
    changed.unwrap_or_else(|| {
        format!("Not seen in another run, on {}", release(comparison.old, finding))
    })
}
