//! Questions about this process.

use super::sandbox;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A file about this process. Those in `/proc/self` are empty once the main thread has ended.
pub fn proc_file(name: &str) -> PathBuf {
    let has_main_thread = !sandbox::allows_files() || std::fs::read_link("/proc/self/exe").is_ok();
    Path::new(if has_main_thread { "/proc/self" } else { "/proc/thread-self" }).join(name)
}

/// Where a sandbox forbids the question, it is the last answer.
pub fn pid() -> u32 {
    static LAST: AtomicU32 = AtomicU32::new(0);
    if !sandbox::allows(&[libc::SYS_getpid]) {
        return LAST.load(Relaxed);
    }
    let pid = rustix::process::getpid().as_raw_nonzero().get() as u32;
    if LAST.load(Relaxed) != pid {
        LAST.store(pid, Relaxed);
    }
    pid
}
