//! What the shim uses in place of libc's and std's services, which the program may have replaced,
//! be in the middle of, or be watching.

mod aside;
pub mod heap;
mod lock;
pub mod pages;
pub mod stderr;
mod wiped;

pub use aside::{aside, signals_were_blocked};
pub use lock::{Guard, Lock, give_up_waiting};
pub use wiped::{Wiped, wipe_again};

use std::path::{Path, PathBuf};

/// Runs libc code and leaves the program's errno as it was.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: it returns the address of this thread's errno, valid for the thread's life.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: as above.
    let saved = unsafe { errno.read() };
    let result = work();
    // SAFETY: as above.
    unsafe { errno.write(saved) };
    result
}

pub fn is_on_signal_stack() -> bool {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: it only fills in `stack`, and so cannot fail.
    unsafe { libc::syscall(libc::SYS_sigaltstack, 0usize, &raw mut stack) };
    stack.ss_flags & libc::SS_ONSTACK != 0
}

/// A file about this process. Those in `/proc/self` are empty once the main thread has ended.
pub fn proc_file(name: &str) -> PathBuf {
    let has_main_thread = std::fs::read_link("/proc/self/exe").is_ok();
    Path::new(if has_main_thread { "/proc/self" } else { "/proc/thread-self" }).join(name)
}

pub fn pid() -> u32 {
    rustix::process::getpid().as_raw_nonzero().get() as u32
}
