//! The gate's ruling, for people and for CI servers.

mod github;
mod json;
mod junit;
mod sarif;
mod sentences;
mod sources;
mod text;

use crate::output;
use crate::ruling::Ruling;
use anyhow::Result;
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
        Format::Junit => junit::junit(ruling, &sources()?)?,
        Format::Sarif => output::json(&sarif::sarif(ruling, &sources()?))?,
        Format::Github => github::commands(ruling, &sources()?),
    })
}
