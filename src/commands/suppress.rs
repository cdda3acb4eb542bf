//! `gputrack suppress`.

use crate::input;
use crate::output::Destination;
use crate::suppress::{self, Tool};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A report, a ledger, or a folder of them
    path: PathBuf,
    /// The tool that will read the rules
    #[arg(long, value_enum)]
    format: Tool,
    #[command(flatten)]
    destination: Destination,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let report = input::load(&args.path)?;
    let rules = suppress::write(&report, args.format);
    args.destination.write(&rules.with_context(|| args.path.display().to_string())?)?;
    Ok(ExitCode::SUCCESS)
}
