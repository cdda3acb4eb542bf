//! Runs `make` and the candidates, quietly and for a limited time.

use anyhow::{Context, Result, bail};
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(5);
const BUILD_TIME: Duration = Duration::from_secs(300);

pub enum Ending {
    /// With what it printed.
    Succeeded(String),
    /// With the likeliest cause.
    Failed(String),
}

pub fn run(command: &mut Command, log: &Path, patience: Duration) -> Result<Ending> {
    let file = File::create(log)?;
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let started = Instant::now();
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
    let printed = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    if status.success() {
        return Ok(Ending::Succeeded(printed));
    }
    let is_chatter =
        |line: &&str| ["make", "collect2", " "].iter().any(|start| line.starts_with(start));
    let last = printed.lines().rfind(|line| !is_chatter(line)).filter(|_| status.code().is_some());
    Ok(Ending::Failed(last.map_or_else(|| format!("it ended with {status}"), str::to_owned)))
}

pub fn make(folder: &Path) -> Result<Ending> {
    let mut command = Command::new("make");
    // These would take the place of the libraries that the program used.
    command.current_dir(folder).env_remove("LIBDIRS").env_remove("LIBS").env_remove("MAKEFLAGS");
    run(&mut command, &folder.join("build.txt"), BUILD_TIME)
}

/// Asked first, so that a long run is not wasted.
pub fn check_compiler(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("probe.c"), "#include <stdio.h>\nint main(void) { return 0; }\n")?;
    fs::write(folder.join("Makefile"), "probe: probe.c\n")?;
    let cause = match make(folder) {
        Ok(Ending::Succeeded(_)) => return Ok(()),
        Ok(Ending::Failed(_)) => {
            let log = fs::read_to_string(folder.join("build.txt")).unwrap_or_default();
            log.lines().nth(1).unwrap_or("it builds nothing").to_owned()
        }
        Err(error) => format!("{error:#}"),
    };
    bail!(
        "repro needs make and a C compiler, to try what it writes ({cause}). Install them, as \
         with `apt-get install make gcc libc6-dev`, or name a compiler in CC"
    )
}
