//! Processes that run while a test looks at them.

use crate::harness::{Lab, Run, shim};
use gputrack_stubs::CUDA_LOSING_ONCE;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub const SERVER: &str = "cli/server.c";

/// It is killed at the end of the test.
pub struct Background(pub Child);

impl Background {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")))
    }

    /// Closes its input, and waits for its end.
    pub fn finish(&mut self) -> ExitStatus {
        drop(self.0.stdin.take());
        wait_for(|| self.0.try_wait().unwrap().ok_or("it has not ended".to_owned()))
    }

    pub fn kill(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Lab {
    /// Builds `./server` on the stand-ins of CUDA.
    pub fn build_server(&self) -> PathBuf {
        self.program(SERVER, &format!("-L{CUDA_LOSING_ONCE} -lcudart"))
    }

    /// Starts a program under the shim, which writes to `out`, and waits for its first line.
    pub fn serve(&self, run: Run) -> Background {
        let mut command = run.env("GPUTRACK_QUIET", "1").command(&self.path("out"), &[shim()]);
        let mut server = Background::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        server
    }

    pub fn ledger_of(&self, server: &Background) -> PathBuf {
        let files = std::fs::read_dir(self.path("out")).unwrap().map(|file| file.unwrap().path());
        let end = format!(".{}.ledger", server.pid());
        files.into_iter().find(|path| path.to_string_lossy().ends_with(&end)).unwrap()
    }
}

/// Tries until it succeeds. The limit is only there to end a hang.
#[track_caller]
pub fn wait_for<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(result) => return result,
            Err(why) => assert!(start.elapsed() < Duration::from_secs(120), "{why}"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}
