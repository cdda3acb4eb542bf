//! Talks to the user, and never into one of the program's files.

use rustix::io::Errno;
use rustix::stdio::stderr;
use std::sync::OnceLock;

/// The device and inode that descriptor 2 had at start-up.
static ORIGINAL: OnceLock<Option<(u64, u64)>> = OnceLock::new();

fn identity() -> Option<(u64, u64)> {
    rustix::fs::fstat(stderr()).ok().map(|stat| (stat.st_dev, stat.st_ino))
}

pub fn remember() {
    ORIGINAL.get_or_init(identity);
}

pub fn is_terminal() -> bool {
    rustix::termios::isatty(stderr())
}

/// Writes nothing once the program has closed or replaced its standard error. Call it aside.
pub fn write(text: &str) {
    if identity().is_none_or(|now| ORIGINAL.get() != Some(&Some(now))) {
        return;
    }
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        match rustix::io::write(stderr(), rest) {
            Ok(written @ 1..) => rest = &rest[written..],
            Err(Errno::PIPE) => return discard_pending(libc::SIGPIPE),
            Err(Errno::FBIG) => return discard_pending(libc::SIGXFSZ),
            _ => return,
        }
    }
}

/// One line, under gputrack's name.
pub fn say(line: &str) {
    write(&format!("gputrack: {}\n", gputrack_core::text::printable(line)));
}

/// Takes back a blocked signal that the shim's own write raised, before it can kill the program.
fn discard_pending(signal: i32) {
    let (set, now) = (1u64 << (signal - 1), libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: both pointers are to live values of the types that the kernel expects.
    unsafe {
        libc::syscall(libc::SYS_rt_sigtimedwait, &raw const set, 0usize, &raw const now, 8usize)
    };
}

/// After writing a file under a limit on file size.
pub fn discard_pending_size_signal() {
    if rustix::process::getrlimit(rustix::process::Resource::Fsize).current.is_some() {
        discard_pending(libc::SIGXFSZ);
    }
}
