//! The gate's ruling, for people and for CI servers.

mod github;
mod json;
mod junit;
mod sarif;
mod sources;
mod text;

use crate::output;
use crate::ruling::Ruling;
use anyhow::Result;
use gputrack_core::text::overview;
use sources::Sources;

pub use text::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
    Sarif,
    Github,
}

pub fn render(ruling: &Ruling, format: Format, colour: bool) -> Result<String> {
    let sources = Sources::around_here;
    Ok(match format {
        Format::Text => text(ruling, colour),
        Format::Json => output::json(&json::json(ruling, &sources()?))?,
        Format::Junit => junit::junit(ruling, &sources()?),
        Format::Sarif => output::json(&sarif::sarif(ruling, &sources()?))?,
        Format::Github => github::commands(ruling, &sources()?),
    })
}

/// `./app (pid 4711): passed`.
fn summary(ruling: &Ruling) -> String {
    format!("{}: {}", overview::watched(ruling.report), ruling.answer)
}

/// The notes and the warnings.
fn remarks(ruling: &Ruling) -> impl Iterator<Item = String> {
    let warnings = ruling.warnings.iter().map(|it| format!("{}: {}", it.code, it.message));
    ruling.notes.iter().cloned().chain(warnings)
}

/// No line of it can be broken by what the watched program supplied.
fn paragraph(lines: impl IntoIterator<Item = String>) -> String {
    let printable = |line: String| gputrack_core::text::printable(&line).into_owned();
    lines.into_iter().map(printable).collect::<Vec<_>>().join("\n")
}
