//! `gputrack check`.

use crate::gate::{Gate, GateArgs};
use crate::input;
use crate::output::Destination;
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A report, a ledger, or a folder of them
    path: PathBuf,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    destination: Destination,
}

pub fn execute(args: Args) -> Result<ExitCode> {
    let gate = Gate::new(args.gate)?;
    let (code, text) = gate.judge(&input::load_document(&args.path)?, args.destination.colour());
    args.destination.write(&text)?;
    Ok(ExitCode::from(code))
}
