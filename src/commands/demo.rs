//! `gputrack demo`.

use crate::launch::{Harvest, Run};
use crate::output;
use anyhow::{Context, Result, ensure};
use gputrack_ledger::options;
use gputrack_report::text;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const INTRODUCTION: &str = "\
These are real processes under the real shim. Their CUDA libraries are stand-ins
with planted faults: no GPU is used, and the figures say nothing of NVIDIA's own.
";

const SCENES: [(&str, &str); 2] = [
    (gputrack_stubs::DEMO_LIBRARY_LEAK, "A correct program on a library that leaks"),
    (gputrack_stubs::DEMO_APPLICATION_BUG, "A program that forgets to destroy its events"),
];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Keep the reports in this folder, to try the other commands on
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let root = tempfile::Builder::new()
        .prefix("gputrack-demo-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir()
        .context("cannot make a folder for the stand-ins")?;
    gputrack_stubs::install_demo(root.path())
        .with_context(|| format!("cannot write the stand-ins to {}", root.path().display()))?;
    let reports = args.out.as_deref().unwrap_or(root.path());
    let colour = output::wants_colour(&io::stdout());

    let mut page = INTRODUCTION.to_owned();
    for (number, (program, title)) in (1..).zip(SCENES) {
        let Harvest { report, location } = watch(root.path(), program, reports)?;
        let location = args.out.is_some().then_some(&*location);
        page += &format!("\n{number}. {title}\n\n{}", text::summary(&report, location, colour));
    }
    page += "\nTo watch a program of your own: gputrack run -- ./app\n";
    output::print(page.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn watch(root: &Path, program: &str, reports: &Path) -> Result<Harvest> {
    let run = Run::prepare(Some(reports.to_owned()))?;
    let mut command = run.command(&[Path::new(".").join(program).into()])?;
    // A real driver on the user's path must not take the stand-in's place.
    command.current_dir(root).env_remove("LD_LIBRARY_PATH");
    for name in [options::LIBRARY, options::ALL_STACKS, options::NO_SCAN, options::KEEP_LEDGER] {
        command.env_remove(name);
    }
    let status = command.status().with_context(|| {
        format!("cannot run programs in {}; set TMPDIR to another folder", root.display())
    })?;
    ensure!(status.success(), "{program} failed ({status})");
    run.harvest().with_context(|| format!("{program} left no report"))
}
