//! `gputrack check`.

use crate::gate::{Gate, GateArgs};
use crate::input::{self, Period};
use crate::output::{self, Destination};
use crate::views::check::{self, Format};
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
    period: Period,
    /// How to write the result; the exit code is the same for all
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    destination: Destination,
}

pub fn execute(args: Args) -> Result<ExitCode> {
    let gate = Gate::new(args.gate)?;
    let report = input::load_period(&args.path, args.period, |_| {})?;
    let outcome = gate.judge(&report);
    args.destination.write(&check::render(&outcome, args.format, args.destination.colour())?)?;
    // The job's log would otherwise not say why it failed.
    if args.format != Format::Text && args.destination.is_file() {
        output::tell(&check::text(&outcome, output::wants_colour(&std::io::stderr())));
    }
    Ok(ExitCode::from(outcome.code))
}
