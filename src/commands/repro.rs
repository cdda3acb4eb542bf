//! `gputrack repro`.

use crate::output;
use crate::repro::{self, MAKEFILE, PROGRAM, Reproducer, SOURCE, SUMMARY};
use anyhow::{Context, Result, bail};
use gputrack_report::text::{Page, Style, phrases};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The leak under this function; the largest of a library's by default
    #[arg(long, value_name = "NAME")]
    api: Option<String>,
    /// The folder for repro.c and its Makefile
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Keep the trace and every candidate, in a folder inside DIR
    #[arg(long)]
    keep_work: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let out = &args.out;
    let files = [SOURCE, MAKEFILE, PROGRAM, SUMMARY].map(|name| out.join(name));
    if let Some(taken) = files.iter().find(|file| file.symlink_metadata().is_ok()) {
        bail!("{} exists already; remove it, or give -o another folder", taken.display());
    }
    let cannot_write = || format!("cannot write to {}", out.display());
    let is_new = !out.exists();
    fs::create_dir_all(out).with_context(cannot_write)?;
    // Not in the temporary folder, where programs may not be allowed to run.
    let work = tempfile::Builder::new()
        .prefix("work-")
        .permissions(PermissionsExt::from_mode(0o700))
        .disable_cleanup(args.keep_work)
        .tempdir_in(out.canonicalize()?)
        .with_context(cannot_write)?;
    let made = repro::make(&args.command, args.api.as_deref(), work.path())
        .and_then(|made| hand_over(&made, out).with_context(cannot_write).map(|()| made));
    drop(work);
    if made.is_err() && is_new {
        let _ = fs::remove_dir(out);
    }
    output::print(describe(&made?, out)?.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn hand_over(made: &Reproducer, out: &Path) -> Result<()> {
    for name in [SOURCE, MAKEFILE, PROGRAM] {
        let (mut from, mut to) =
            (File::open(made.folder.join(name))?, File::create_new(out.join(name))?);
        io::copy(&mut from, &mut to)?;
        to.set_permissions(from.metadata()?.permissions())?;
    }
    Ok(File::create_new(out.join(SUMMARY))?.write_all(output::json(&made.summary)?.as_bytes())?)
}

fn describe(Reproducer { summary, is_same_rate, .. }: &Reproducer, out: &Path) -> Result<String> {
    let (key, source) = (&summary.key, out.join(SOURCE));
    let rate = |per_call| phrases::rate(key, per_call);
    let mut page = Page::new(false);
    let mut say = |line: &str| page.line(Style::Plain, line);
    let length = fs::read_to_string(&source)?.lines().count();
    say(&format!("Wrote {} ({length} lines) and its Makefile. Its cycle:", source.display()));
    summary.cycle.lines().for_each(&mut say);
    let comparison = match is_same_rate {
        true => "as in your program".to_owned(),
        false if summary.per_call < summary.program_per_call => format!(
            "from the same code. That is only part of your program's {}, so send the report along",
            rate(summary.program_per_call)
        ),
        false => format!(
            "from the same code; your program's calls average {}",
            rate(summary.program_per_call)
        ),
    };
    say(&format!("{} keeps {}, {comparison}.", phrases::subject(key), rate(summary.per_call)));
    match &summary.growth {
        Some(growth) => say(&format!("Without gputrack, it measures {growth}.")),
        None => say("Its own measure does not show the growth, so send the report along."),
    }
    if summary.needs_new_threads {
        say("It leaks only with a new thread for each cycle.");
    }
    if !summary.variables.is_empty() {
        say(&format!("It needs your values of {}, and holds them.", summary.variables.join(", ")));
    }
    say(match summary.holds_kernel_source {
        true => {
            "It holds your kernel's source or build options, since the leak needs them. Read it before you send it."
        }
        false => "It holds none of your data or source.",
    });
    Ok(page.finish())
}
