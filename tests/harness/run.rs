//! Runs a program, natively or under the shim, with a time limit.

use super::emulator::runner;
use gputrack_ledger::options;
use gputrack_report::Report;
use rustix::process::{Pid, Signal, kill_process_group};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, thread};

/// Only there to end a hang, so it is far above what a loaded machine needs.
const TIME_LIMIT: Duration = Duration::from_secs(300);

pub fn shim() -> &'static Path {
    static SHIM: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(path) = env::var_os("GPUTRACK_TEST_SHIM") {
            return std::path::absolute(path).unwrap();
        }
        let output = target_command(env!("CARGO_BIN_EXE_gputrack").as_ref())
            .arg("shim-path")
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    });
    &SHIM
}

fn target_command(program: &OsStr) -> Command {
    let mut words = runner().into_iter().map(OsString::from).chain([program.to_owned()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// A command that can be run any number of times. Each run has an output folder of its own.
#[derive(Clone)]
pub struct Run {
    program: OsString,
    directory: PathBuf,
    arguments: Vec<OsString>,
    variables: Vec<(String, OsString)>,
}

#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// Where reports and ledgers went.
    pub folder: PathBuf,
}

impl Run {
    pub(super) fn new(program: &OsStr, directory: &Path) -> Self {
        let (program, directory) = (program.to_owned(), directory.to_owned());
        Self { program, directory, arguments: Vec::new(), variables: Vec::new() }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.arguments.push(argument.as_ref().to_owned());
        self
    }

    /// Adds each word as an argument.
    pub fn args(self, words: &str) -> Self {
        words.split_whitespace().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    pub fn native(&self) -> Outcome {
        self.preloading(&[])
    }

    pub fn watched(&self) -> Outcome {
        self.preloading(&[shim()])
    }

    /// The report of a watched run, which must succeed.
    #[track_caller]
    pub fn report(&self) -> Report {
        self.watched().succeeded().report()
    }

    /// A watched run, which must print and end as a native one does.
    #[track_caller]
    pub fn same_as_native(&self) -> Outcome {
        let (native, watched) = (self.native(), self.watched());
        assert_eq!(watched.status, native.status, "{}", watched.stderr);
        assert_eq!(watched.stdout, native.stdout);
        watched
    }

    /// Runs with exactly these libraries in `LD_PRELOAD`.
    pub fn preloading(&self, libraries: &[&Path]) -> Outcome {
        let run = tempfile::TempDir::with_prefix_in("run-", &self.directory).unwrap().keep();
        let (stdout, stderr, folder) = (run.join("stdout"), run.join("stderr"), run.join("out"));
        let mut command = self.command(&folder, libraries);
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));

        let start = Instant::now();
        while child.try_wait().unwrap().is_none() && start.elapsed() < TIME_LIMIT {
            thread::sleep(Duration::from_millis(2));
        }
        let hung = child.try_wait().unwrap().is_none();
        if hung {
            kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
        }
        let status = child.wait().unwrap();
        let text = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        let outcome = Outcome { status, stdout: text(stdout), stderr: text(stderr), folder };
        assert!(!hung, "{command:?} hung: {outcome:#?}");
        outcome
    }

    /// For a test that talks to the process while it runs. Reports and ledgers go to `folder`.
    pub fn command(&self, folder: &Path, preloads: &[&Path]) -> Command {
        let mut command = target_command(&self.program);
        command.args(&self.arguments).current_dir(&self.directory);
        command.stdin(Stdio::null()).process_group(0);
        for (name, _) in env::vars_os() {
            // In a Slurm job, every process would be taken for a rank.
            if ["GPUTRACK_", "LD_", "SLURM_PROCID"]
                .iter()
                .any(|start| name.to_string_lossy().starts_with(start))
            {
                command.env_remove(name);
            }
        }
        command.env(options::OUT, folder).envs(self.variables.iter().cloned());
        if !preloads.is_empty() {
            let list = env::join_paths(preloads).unwrap();
            if runner().is_empty() {
                command.env("LD_PRELOAD", list);
            } else {
                command.env("QEMU_SET_ENV", format!("LD_PRELOAD={}", list.display()));
            }
        }
        command
    }
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{}\n{}\n{}", self.status, self.stdout, self.stderr);
        self
    }

    /// The files that were left, by name.
    pub fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    /// One for each process that wrote a report.
    pub fn reports(&self) -> Vec<Report> {
        let files =
            self.files().into_iter().filter(|path| path.extension() == Some("json".as_ref()));
        files.map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap()).collect()
    }

    /// The only report.
    #[track_caller]
    pub fn report(&self) -> Report {
        let mut reports = self.reports();
        assert_eq!(reports.len(), 1, "expected one report: {self:#?}");
        reports.remove(0)
    }
}
