//! `gputrack report`.

use crate::input::{self, Period};
use crate::output::{self, Destination};
use crate::views::pprof::Profile;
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
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    destination: Destination,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
    Pprof,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let mut profile = Profile::default();
    let report = input::load_period(&args.path, args.period, |each| {
        if args.format == Format::Pprof {
            profile.add(each);
        }
    })?;
    let (destination, colour) = (&args.destination, args.destination.colour());
    match args.format {
        Format::Text if args.summary => destination.write(&text::summary(&report, None, colour)),
        Format::Text => destination.write(&text::full(&report, colour)),
        Format::Json => destination.write(&output::json(&report)?),
        Format::Markdown => destination.write(&markdown::report(&report)),
        Format::Html => destination.write(&html::report(&report)),
        Format::Pprof => destination.write_binary(&profile.finish(&report)?),
    }?;
    Ok(ExitCode::SUCCESS)
}
