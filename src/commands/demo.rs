//! `gputrack demo`.

use crate::launch::{Harvest, Run};
use crate::output;
use anyhow::{Context, Result, ensure};
use gputrack_ledger::options;
use gputrack_report::text;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const INTRODUCTION: &str = "\
These are real processes under the real shim. Their CUDA libraries are stand-ins
with planted faults: no GPU is used, and the figures say nothing of NVIDIA's own.
";

/// What each shows, and its command.
const SCENES: [(&str, &[&str]); 3] = [
    ("A Python training loop that keeps its outputs", &[PYTHON, gputrack_stubs::DEMO_PYTHON_BUG]),
    ("A correct program on a library that leaks", &[gputrack_stubs::DEMO_LIBRARY_LEAK]),
    ("A program that forgets to destroy its events", &[gputrack_stubs::DEMO_APPLICATION_BUG]),
];
const PYTHON: &str = "python3";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Keep the reports in this folder, to try the other commands on
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Only write the demo's programs and stand-ins to this new folder, as the tutorial needs them
    #[arg(long, value_name = "DIR", conflicts_with = "out")]
    extract: Option<PathBuf>,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    if let Some(folder) = &args.extract {
        std::fs::create_dir(folder)
            .with_context(|| format!("cannot make the new folder {}", folder.display()))?;
        return install(folder).map(|()| ExitCode::SUCCESS);
    }
    let root = tempfile::Builder::new()
        .prefix("gputrack-demo-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir()
        .context("cannot make a folder for the stand-ins")?;
    install(root.path())?;
    let reports = args.out.as_deref().unwrap_or(root.path());
    let colour = output::wants_colour(&io::stdout());

    let mut page = INTRODUCTION.to_owned();
    for (number, (title, words)) in (1..).zip(SCENES) {
        page += &format!("\n{number}. {title}\n\n");
        page += &match watch(root.path(), words, reports)? {
            Some(Harvest { report, location }) => {
                text::summary(&report, args.out.is_some().then_some(&*location), colour)
            }
            None => format!("This one needs {PYTHON}, which was not found.\n"),
        };
    }
    page += "\nTo watch a program of your own: gputrack run -- ./app\n";
    output::print(page.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn install(root: &Path) -> Result<()> {
    gputrack_stubs::install_demo(root)
        .with_context(|| format!("cannot write the stand-ins to {}", root.display()))
}

/// None where the scene needs Python, and there is none.
fn watch(root: &Path, words: &[&str], reports: &Path) -> Result<Option<Harvest>> {
    let (run, program) = (Run::prepare(Some(reports.to_owned()))?, words.join(" "));
    let mut command = run.command(&Vec::from_iter(words.iter().map(OsString::from)))?;
    // A real driver on the user's path must not take the stand-in's place.
    command.current_dir(root).env_remove("LD_LIBRARY_PATH");
    let (library, stacks) = (options::LIBRARY, options::ALL_STACKS);
    for name in [library, stacks, options::NO_SCAN, options::NO_HOLDERS, options::KEEP_LEDGER] {
        command.env_remove(name);
    }
    let status = match command.status() {
        Err(error) if words[0] == PYTHON && error.kind() == io::ErrorKind::NotFound => {
            return Ok(None);
        }
        status => status.with_context(|| {
            format!("cannot run programs in {}; set TMPDIR to another folder", root.display())
        })?,
    };
    ensure!(status.success(), "{program} failed ({status})");
    run.harvest().map(Some).with_context(|| format!("{program} left no report"))
}
