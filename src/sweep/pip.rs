//! Lists and fetches releases with pip, and leaves every Python environment as it is.

use anyhow::{Context, Result, bail};
use pep440_rs::Version;
use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{Command, Output, Stdio};

pub struct Pip {
    /// Ways to start it, the best first.
    ways: Vec<Vec<OsString>>,
    working: OnceCell<Option<usize>>,
}

impl Pip {
    /// Where the program is a Python, its own pip knows best which wheels fit it.
    pub fn for_program(program: &OsStr) -> Self {
        let name = Path::new(program).file_name().unwrap_or_default();
        let own = name.as_encoded_bytes().starts_with(b"python").then_some(program);
        let pythons = own.into_iter().chain([OsStr::new("python3")]);
        let ways = pythons.map(|python| vec![python.to_owned(), "-m".into(), "pip".into()]);
        let others =
            ["pip3", "uv tool run pip"].map(|way| way.split(' ').map(OsString::from).collect());
        Self { ways: ways.chain(others).collect(), working: OnceCell::new() }
    }

    pub fn command(&self) -> Result<Command> {
        let start = |words: &Vec<OsString>| {
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).arg("--disable-pip-version-check").stdin(Stdio::null());
            command.env("PIP_USER", "0").env("PIP_REQUIRE_VIRTUALENV", "0");
            command
        };
        let works =
            |words| start(words).arg("--version").output().is_ok_and(|o| o.status.success());
        let way = self.working.get_or_init(|| self.ways.iter().position(works));
        let way = way.context(
            "a pip: source needs pip or uv, and neither runs; install one, or give folders",
        )?;
        Ok(start(&self.ways[way]))
    }

    pub fn releases(&self, name: &str) -> Result<Vec<Version>> {
        let output =
            self.command()?.args(["index", "versions", "--only-binary", ":all:", name]).output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let Some(list) = printed.lines().find_map(|line| line.strip_prefix("Available versions: "))
        else {
            bail!("pip lists no release ({}); check the name, and pip's index", cause(&output));
        };
        Ok(list.split(", ").filter_map(|version| version.parse().ok()).collect())
    }

    /// The folder gets its name once it is whole. Only wheels are taken, so nothing fetched is built.
    pub fn fetch(&self, requirement: &str, folder: &Path) -> Result<()> {
        let mut partial = folder.as_os_str().to_owned();
        partial.push(".partial");
        let _ = fs::remove_dir_all(&partial);
        let mut command = self.command()?;
        command.args([
            "install",
            "--no-deps",
            "--no-cache-dir",
            "--no-compile",
            "--only-binary",
            ":all:",
        ]);
        command.arg("--target").arg(&partial).arg(requirement);
        if io::stderr().is_terminal() {
            command.stdout(io::stderr());
        }
        let output = command.output()?;
        if !output.status.success() {
            bail!("{}", cause(&output));
        }
        Ok(fs::rename(partial, folder)?)
    }
}

fn cause(output: &Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    let last = errors.lines().filter_map(|line| line.strip_prefix("ERROR: ")).next_back();
    last.or(errors.lines().next_back()).map_or_else(|| output.status.to_string(), str::to_owned)
}
