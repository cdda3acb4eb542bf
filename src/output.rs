//! Where results and notes go.

use anyhow::{Context, Result, ensure};
use gputrack_report::text::printable;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

#[derive(Debug, clap::Args)]
pub struct Destination {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Destination {
    pub fn is_file(&self) -> bool {
        self.output.is_some()
    }

    pub fn colour(&self) -> bool {
        self.output.is_none() && wants_colour(&io::stdout())
    }

    pub fn write(&self, text: &str) -> Result<()> {
        self.put(text.as_bytes())
    }

    pub fn write_binary(&self, bytes: &[u8]) -> Result<()> {
        let is_on_screen = !self.is_file() && io::stdout().is_terminal();
        ensure!(!is_on_screen, "this format is not text; name a file for it with -o");
        self.put(bytes)
    }

    fn put(&self, bytes: &[u8]) -> Result<()> {
        match &self.output {
            Some(path) => save(path, bytes),
            None => print(bytes),
        }
    }
}

pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes to standard output. A reader that has seen enough, as `head` does, is no error.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Writes to standard error, whose failure must not change the exit code.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// One line on standard error.
pub fn note(message: &str) {
    tell(&format!("gputrack: {}\n", printable(message)));
}
