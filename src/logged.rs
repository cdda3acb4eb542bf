//! Runs a program with its output in a file, and for a limited time.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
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
    let (mut child, started) = (command.spawn().context(cannot_run)?, Instant::now());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if started.elapsed() > patience {
            child.kill()?;
            child.wait()?;
            return Ok(Ending::Failed(format!("it did not end in {} s", patience.as_secs())));
        }
        std::thread::sleep(POLL);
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

pub fn read(log: &Path) -> String {
    String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned()
}
