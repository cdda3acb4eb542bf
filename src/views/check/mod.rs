//! The gate's outcome, for people and for CI servers.

mod checkout;
mod github;
mod json;
mod junit;
mod sarif;
mod sentences;
mod text;

use crate::outcome::Outcome;
use crate::output;
use anyhow::Result;
use checkout::Checkout;

pub use text::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
    Sarif,
    Github,
}

pub fn render(outcome: &Outcome, format: Format, colour: bool) -> Result<String> {
    let checkout = Checkout::around_here;
    Ok(match format {
        Format::Text => text(outcome, colour),
        Format::Json => output::json(&json::json(outcome, &checkout()?))?,
        Format::Junit => junit::junit(outcome, &checkout()?)?,
        Format::Sarif => output::json(&sarif::sarif(outcome, &checkout()?))?,
        Format::Github => github::commands(outcome, &checkout()?),
    })
}
