//! The `gputrack` command: starts programs under the shim, and reads what they leave.
//!
//! `commands` has one file per subcommand. `launch` and `shim` start a program, `input` turns
//! files into one report, `compare` and `gate` judge reports, and `views` shows them.

mod bundle;
mod commands;
pub mod compare;
mod driver;
mod exit_code;
mod gate;
mod host;
pub mod input;
mod launch;
mod output;
mod shim;
mod suppress;
pub mod views;

use clap::Parser;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    commands::Cli::parse().execute().unwrap_or_else(|error| {
        output::note(&format!("{error:#}"));
        ExitCode::from(exit_code::TROUBLE)
    })
}
