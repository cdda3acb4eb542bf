//! One test's folder, with the stand-ins installed and its programs compiled in it.

use super::Run;
use std::env;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const FLAGS: &str = "-g -O1 -fno-builtin -pthread -D_GNU_SOURCE -Wall -Wextra -Werror -Iinclude";

/// Removed at the end of the test, unless that failed.
pub struct Lab {
    folder: TempDir,
}

/// The path of a file in tests/programs.
pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name)
}

impl Lab {
    pub fn new() -> Self {
        let parent = Path::new(env!("CARGO_TARGET_TMPDIR")).canonicalize().unwrap();
        let folder = TempDir::with_prefix_in("lab-", parent).unwrap();
        gputrack_stubs::install_all(folder.path()).unwrap();
        Self { folder }
    }

    /// Lets other users run what is in it.
    pub fn open_to_all(&self) {
        std::fs::set_permissions(&self.folder, PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Compiles C or C++ sources into a program named after the first.
    ///
    /// Both arguments are lists of words. Paths in `flags` start at the lab's folder, and each `-L`
    /// folder is searched at run time too, as is the lab's own.
    pub fn program(&self, sources: &str, flags: &str) -> PathBuf {
        let first = Path::new(sources.split_whitespace().next().unwrap());
        self.compile(first.file_stem().unwrap().to_str().unwrap(), sources, flags)
    }

    /// Compiles a shared library, as `program` does a program.
    pub fn library(&self, name: &str, sources: &str, flags: &str) -> PathBuf {
        self.compile(name, sources, &format!("-shared -fPIC -Wl,-soname,{name} {flags}"))
    }

    /// Prepares to run a program, starting in the lab's folder.
    pub fn run(&self, program: impl AsRef<OsStr>) -> Run {
        Run::new(program.as_ref(), self.folder.path())
    }

    fn compile(&self, name: &str, sources: &str, flags: &str) -> PathBuf {
        let (variable, default) = if sources.contains(".cpp") {
            ("GPUTRACK_TEST_CXX", "c++")
        } else {
            ("GPUTRACK_TEST_CC", "cc")
        };
        let mut command = Command::new(env::var_os(variable).unwrap_or(default.into()));
        command.current_dir(&self.folder).args(FLAGS.split(' ')).arg("-I").arg(source(""));
        command.args(sources.split_whitespace().map(source)).args(["-o", name]);
        for flag in flags.split_whitespace().chain(["-L.", "-ldl"]) {
            command.arg(flag);
            if let Some(folder) = flag.strip_prefix("-L") {
                command.arg(format!("-Wl,-rpath,{}", self.path(folder).display()));
            }
        }
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{command:?} failed:\n{errors}");
        self.path(name)
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.folder.disable_cleanup(true);
            eprintln!("the test's files are in {}", self.folder.path().display());
        }
    }
}
