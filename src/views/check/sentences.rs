//! What every format for a CI server says alike.

use crate::outcome::Outcome;
use gputrack_report::text::overview;

/// `./app (pid 4711): passed`.
pub fn summary(outcome: &Outcome) -> String {
    format!("{}: {}", overview::watched(outcome.report), outcome.answer)
}

/// The notes and the warnings.
pub fn remarks(outcome: &Outcome) -> impl Iterator<Item = String> {
    let warnings = outcome.warnings.iter().map(|it| format!("{}: {}", it.code, it.message));
    outcome.notes.iter().cloned().chain(warnings)
}

/// No line of it can be broken by what the watched program supplied.
pub fn paragraph(lines: impl IntoIterator<Item = String>) -> String {
    let printable = |line: String| gputrack_report::text::printable(&line).into_owned();
    lines.into_iter().map(printable).collect::<Vec<_>>().join("\n")
}
