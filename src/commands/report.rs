//! `gputrack report`.

use crate::input;
use crate::output::{self, Destination, Format};
use crate::views::{html, markdown};
use anyhow::Result;
use gputrack_report::text;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A report, a ledger, or a folder of them
    path: PathBuf,
    /// How to show it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Show only the summary that `run` prints
    #[arg(long, conflicts_with = "format")]
    summary: bool,
    /// Judge only what was kept in this last part of the run, such as 30s, 10m or 2h
    #[arg(long, value_name = "DURATION", value_parser = seconds, allow_hyphen_values = true)]
    last: Option<f64>,
    #[command(flatten)]
    destination: Destination,
}

fn seconds(text: &str) -> Result<f64, String> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero());
    // `M` is a month there, and nobody who writes 10M means that.
    duration.filter(|_| !text.contains('M')).map(|duration| duration.as_secs_f64()).ok_or_else(
        || "a duration is above zero and has a unit, as in 30s, 10m, 1h30m or 2d".to_owned(),
    )
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let report = match args.last {
        Some(seconds) => input::load_last(&args.path, seconds)?,
        None => input::load(&args.path)?,
    };
    let colour = args.destination.colour();
    args.destination.write(&match args.format {
        Format::Text if args.summary => text::summary(&report, None, colour),
        Format::Text => text::full(&report, colour),
        Format::Json => output::json(&report)?,
        Format::Markdown => markdown::report(&report),
        Format::Html => html::report(&report),
    })?;
    Ok(ExitCode::SUCCESS)
}
