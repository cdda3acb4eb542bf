//! The command line, and one module per subcommand.

mod attach;
mod bundle;
mod check;
mod demo;
mod diff;
mod generate;
mod metrics;
mod report;
mod repro;
mod run;
mod shim_path;
mod suppress;
mod sweep;
mod top;

use anyhow::Result;
use clap::CommandFactory;
use std::process::ExitCode;

/// Finds which GPU API call keeps memory, how much, and whose fault it is
#[derive(Debug, clap::Parser)]
#[command(name = "gputrack", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str = "\
`run` ends with the program's status. `diff`, `check` and `run --check` exit 1 for growth.
Exit 2 is bad usage, unreadable input or nothing measured.";

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Run a program and report what its GPU calls keep
    Run(run::Args),
    /// Record a process that is running already, and leave it running
    Attach(attach::Args),
    /// See gputrack at work on built-in stand-ins; needs no GPU
    Demo(demo::Args),
    /// Show a report, a ledger, or a folder of them
    Report(report::Args),
    /// Watch running processes in the terminal
    Top(top::Args),
    /// Give running processes' figures to Prometheus
    Metrics(metrics::Args),
    /// Compare two runs, per call
    Diff(diff::Args),
    /// Fail if anything grows: the gate for CI
    Check(check::Args),
    /// Write a short C program that leaks as yours does, for the library's vendor
    Repro(repro::Args),
    /// Run a program on several versions of a library, to find where a leak begins and ends
    Sweep(sweep::Args),
    /// Pack a report for a library's vendor, without names or secrets
    Bundle(bundle::Args),
    /// Write valgrind or LeakSanitizer rules that hide start-up and never growth
    Suppress(suppress::Args),
    /// Write the man pages and the shell completions
    #[command(hide = true)]
    Generate(generate::Args),
    /// Print the path of libgputrack.so, for LD_PRELOAD
    ShimPath,
}

impl Cli {
    pub fn execute(self) -> Result<ExitCode> {
        match self.command {
            Command::Run(args) => run::execute(args),
            Command::Attach(args) => attach::execute(&args),
            Command::Demo(args) => demo::execute(&args),
            Command::Report(args) => report::execute(&args),
            Command::Top(args) => top::execute(&args),
            Command::Metrics(args) => metrics::execute(&args),
            Command::Check(args) => check::execute(args),
            Command::Diff(args) => diff::execute(&args),
            Command::Repro(args) => repro::execute(&args),
            Command::Sweep(args) => sweep::execute(&args),
            Command::Bundle(args) => bundle::execute(&args),
            Command::Suppress(args) => suppress::execute(&args),
            Command::Generate(args) => generate::execute(&args, &Self::command()),
            Command::ShimPath => shim_path::execute(),
        }
    }
}
