//! `gputrack bundle`.

use crate::bundle::{self, Arguments, Request};
use crate::{input, output};
use anyhow::Result;
use gputrack_report::text::{Page, Style};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A report, a ledger, or a folder of them
    path: PathBuf,
    /// A run of another version, older or newer, that does not leak
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
    /// Include the reproducer that `gputrack repro` wrote to this folder
    #[arg(long, value_name = "DIR")]
    repro: Option<PathBuf>,
    /// Include the table that `gputrack sweep` wrote to this folder
    #[arg(long, value_name = "DIR")]
    sweep: Option<PathBuf>,
    /// Include this file as it is; may be repeated
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Include the program's arguments, in which not every secret can be recognised
    #[arg(long)]
    with_arguments: bool,
    /// The archive to write
    #[arg(short, long, value_name = "FILE.tar.gz")]
    output: PathBuf,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let against = args.against.as_deref().map(input::load).transpose()?;
    let arguments = if args.with_arguments { Arguments::Included } else { Arguments::LeftOut };
    let request = Request {
        repro: args.repro.as_deref(),
        sweep: args.sweep.as_deref(),
        attachments: &args.attach,
        measured: args.path.metadata().and_then(|found| found.modified()).ok(),
    };
    let report = input::load(&args.path)?;
    let bundle = bundle::make(&report, against.as_ref(), arguments, &request)?;
    output::save(&args.output, &bundle.archive)?;

    let mut page = Page::new(false);
    page.line(
        Style::Plain,
        &format!("Wrote {}. Read report.md before you post it.", args.output.display()),
    );
    bundle.contents.iter().for_each(|line| page.line(Style::Plain, &format!("  {line}")));
    output::print(page.finish().as_bytes())?;
    bundle.cautions.iter().for_each(|caution| output::note(&format!("warning: {caution}")));
    Ok(ExitCode::SUCCESS)
}
