//! Runs a program with its output in a file, and for a limited time.

use crate::host;
use anyhow::{Context, Result};
use rustix::process::{self, Pid, Signal, WaitOptions};
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(5);

pub enum Ending {
    Succeeded,
    /// With the likeliest cause.
    Failed(String),
}

pub fn run(command: &mut Command, log: &Path, patience: Duration) -> Result<Ending> {
    let file = File::create(log)?;
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
    let cannot_run = format!("cannot run {}", command.get_program().display());
    // Launchers put their workers in sessions of their own, beyond a signal to the program's group.
    // As their parents die, they now become this process's children.
    process::set_child_subreaper(Some(process::getpid()))?;
    let bystanders = host::Children::now().of(std::process::id());
    let program = Pid::from_child(&command.spawn().context(cannot_run)?);
    let started = Instant::now();
    let status = loop {
        match process::wait(WaitOptions::NOHANG)? {
            Some((ended, status)) if ended == program => {
                break ExitStatus::from_raw(status.as_raw());
            }
            _ if started.elapsed() > patience => {
                kill_with_descendants(program, &bystanders);
                return Ok(Ending::Failed(format!("it did not end in {} s", patience.as_secs())));
            }
            Some(_) => {}
            None => std::thread::sleep(POLL),
        }
    };
    if status.success() {
        return Ok(Ending::Succeeded);
    }
    let printed = read(log);
    let is_chatter = |line: &&str| {
        line.is_empty() || ["make", "collect2", " "].iter().any(|start| line.starts_with(start))
    };
    let last = printed.lines().rfind(|line| !is_chatter(line)).filter(|_| status.code().is_some());
    Ok(Ending::Failed(last.map_or_else(|| format!("it ended with {status}"), str::to_owned)))
}

/// Kills one generation after another. `bystanders` are the children from before the program.
fn kill_with_descendants(program: Pid, bystanders: &[u32]) {
    let mut killed = vec![program];
    loop {
        killed.retain(|&pid| process::kill_process(pid, Signal::KILL).is_ok());
        if killed.is_empty() {
            return;
        }
        killed.iter().for_each(|&pid| _ = process::waitpid(Some(pid), WaitOptions::empty()));
        let orphans = host::Children::now().of(std::process::id()).into_iter();
        let orphans = orphans.filter(|pid| !bystanders.contains(pid));
        killed = orphans.filter_map(|pid| Pid::from_raw(pid as i32)).collect();
    }
}

pub fn read(log: &Path) -> String {
    String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned()
}
