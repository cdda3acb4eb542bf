//! Questions about this process.

use std::path::{Path, PathBuf};

/// A file about this process. Those in `/proc/self` are empty once the main thread has ended.
pub fn proc_file(name: &str) -> PathBuf {
    let has_main_thread = std::fs::read_link("/proc/self/exe").is_ok();
    Path::new(if has_main_thread { "/proc/self" } else { "/proc/thread-self" }).join(name)
}

pub fn pid() -> u32 {
    rustix::process::getpid().as_raw_nonzero().get() as u32
}
