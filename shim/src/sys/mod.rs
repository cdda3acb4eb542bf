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

pub fn pid() -> u32 {
    rustix::process::getpid().as_raw_nonzero().get() as u32
}
