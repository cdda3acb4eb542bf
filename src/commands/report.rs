//! `gputrack report`.

use crate::input;
use crate::output::{self, Destination, Format};
use crate::views::{html, markdown};
use anyhow::Result;
use gputrack_core::internal::text;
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
    destination: Destination,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let report = input::load_document(&args.path)?;
    let colour = args.destination.colour();
    args.destination.write(&match args.format {
        Format::Text if args.summary => text::summary(&report, None, colour),
        Format::Text => text::full(&report, colour),
        Format::Json => output::json(&report)?,
        Format::Markdown => markdown::document(&report),
        Format::Html => html::document(&report),
    })?;
    Ok(ExitCode::SUCCESS)
}
