//! The `gputrack` command: starts programs under the shim, and reads what they leave.
//!
//! `commands` has one file per subcommand. `launch` and `shim` start a program, `input` turns
//! files into one report, and `monitor` keeps reading those of running processes. `compare` and
//! `gate` judge reports, and `views` shows them. `repro` writes a reproducer, `sweep` compares
//! versions, and `bundle` packs those for a vendor.
//! `attach` gets the shim into a program that is running already.

mod attach;
mod bundle;
mod commands;
pub mod compare;
mod driver;
mod exit_code;
mod gate;
mod host;
pub mod input;
mod launch;
mod logged;
mod monitor;
mod outcome;
mod output;
mod repro;
mod shared_object;
mod shim;
mod suppress;
mod sweep;
pub mod views;
mod workers;

use clap::Parser;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    commands::Cli::parse().execute().unwrap_or_else(|error| {
        output::note(&format!("{error:#}"));
        ExitCode::from(exit_code::TROUBLE)
    })
}
