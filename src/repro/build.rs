//! Runs `make`.

use crate::logged::{self, Ending};
use anyhow::{Result, bail};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const LOG: &str = "build.txt";
const PATIENCE: Duration = Duration::from_secs(300);

pub fn make(folder: &Path) -> Result<Ending> {
    let mut command = Command::new("make");
    // These would take the place of the libraries that the program used.
    command.current_dir(folder).env_remove("LIBDIRS").env_remove("LIBS").env_remove("MAKEFLAGS");
    logged::run(command.arg("-sB"), &folder.join(LOG), PATIENCE)
}

/// Asked first, so that a long run is not wasted.
pub fn check_compiler(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("probe.c"), "#include <stdio.h>\nint main(void) { return 0; }\n")?;
    fs::write(folder.join("Makefile"), "probe: probe.c\n\t$(CC) -o $@ $<\n")?;
    let cause = match make(folder) {
        Ok(Ending::Succeeded) => return Ok(()),
        Ok(Ending::Failed(_)) => logged::read(&folder.join(LOG)).lines().take(1).collect(),
        Err(error) => format!("{error:#}"),
    };
    bail!(
        "repro needs make and a C compiler, to try what it writes ({cause}). Install them, as \
         with `apt-get install make gcc libc6-dev`, or name a compiler in CC"
    )
}
