//! What every format for a CI server says alike.

use crate::ruling::Ruling;
use gputrack_report::text::overview;

/// `./app (pid 4711): passed`.
pub fn summary(ruling: &Ruling) -> String {
    format!("{}: {}", overview::watched(ruling.report), ruling.answer)
}

/// The notes and the warnings.
pub fn remarks(ruling: &Ruling) -> impl Iterator<Item = String> {
    let warnings = ruling.warnings.iter().map(|it| format!("{}: {}", it.code, it.message));
    ruling.notes.iter().cloned().chain(warnings)
}

/// No line of it can be broken by what the watched program supplied.
pub fn paragraph(lines: impl IntoIterator<Item = String>) -> String {
    let printable = |line: String| gputrack_report::text::printable(&line).into_owned();
    lines.into_iter().map(printable).collect::<Vec<_>>().join("\n")
}
