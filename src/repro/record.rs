//! Runs the program once, with its arguments recorded.

use super::history::{self, History};
use super::table::{Majors, TABLE};
use crate::launch::{self, Run};
use crate::output;
use anyhow::{Context, Result};
use gputrack_ledger::options;
use gputrack_ledger::trace;
use gputrack_report::Report;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{mem, ptr};

/// Leaves the reports in `folder`, and a trace for each process beside them.
pub fn run(words: &[OsString], folder: &Path) -> Result<Report> {
    let run = Run::prepare(Some(folder.to_owned()))?;
    fs::write(folder.join(trace::RECIPES), serde_json::to_vec(&TABLE.recipes())?)?;
    launch::obstacle(&words[0]).inspect(|why| output::note(why));
    let mut command = run.command(words)?;
    command.env(trace::FOLDER, folder).env_remove(options::KEEP_LEDGER);
    let status =
        supervise(&mut command).with_context(|| format!("cannot run {}", words[0].display()))?;
    if !status.success() {
        output::note(&format!(
            "the program ended with {status}; going on with what it did until then"
        ));
    }
    let harvest = run.harvest().context(
        "nothing to reproduce: no GPU call was seen. `gputrack run` must see the leak first",
    )?;
    Ok(harvest.report)
}

/// Ctrl-C ends the program, as a server needs, and the next one ends the search.
fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    // SAFETY: all zeros is a valid set, and with no new set the call only fills in the old one.
    let mask = unsafe {
        let mut mask = mem::zeroed();
        libc::sigprocmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
        mask
    };
    let status = launch::supervise(command);
    // SAFETY: the set is valid for the call.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut()) };
    status
}

/// The history of one process, and whether it is whole.
pub fn history(folder: &Path, pid: u32, api: &str, majors: &Majors) -> Result<(History, bool)> {
    match File::open(trace::file(folder, pid)) {
        Ok(file) => {
            let is_whole = file.metadata()?.len() < trace::MAX_BYTES;
            Ok((
                history::read(BufReader::new(file), api, majors)
                    .context("cannot read the trace")?,
                is_whole,
            ))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok((History::default(), true)),
        Err(error) => Err(error).context("cannot read the trace"),
    }
}
