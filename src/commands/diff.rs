//! `gputrack diff`.

use crate::compare::{Row, compare};
use crate::exit_code::{GROWTH, TROUBLE};
use crate::input;
use crate::output::{self, Destination};
use crate::views::{diff, html};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The run to compare with: a report, a ledger, or a folder of them
    old: PathBuf,
    /// The run to judge
    new: PathBuf,
    /// How to show it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    destination: Destination,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let (old, new) = (input::load(&args.old)?, input::load(&args.new)?);
    for (path, report) in [(&args.old, &old), (&args.new, &new)] {
        ensure!(report.gpu_calls() > 0, "{}: no GPU call was measured", path.display());
    }
    let comparison = compare(&old, &new);
    args.destination.write(&match args.format {
        Format::Text => diff::text(&comparison, args.destination.colour()),
        Format::Json => output::json(&diff::json(&comparison))?,
        Format::Markdown => diff::markdown(&comparison),
        Format::Html => html::diff(&comparison),
    })?;
    Ok(ExitCode::from(match comparison.rows.iter().any(Row::is_regression) {
        true => GROWTH,
        false if comparison.is_complete() => 0,
        false => TROUBLE,
    }))
}
