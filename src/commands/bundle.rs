//! `gputrack bundle`.

use crate::bundle::{self, Arguments};
use crate::{input, output};
use anyhow::Result;
use gputrack_core::text::{Page, Style};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A report, a ledger, or a folder of them
    path: PathBuf,
    /// A run of the last good version
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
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
    let bundle = bundle::make(&input::load(&args.path)?, against.as_ref(), arguments)?;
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
