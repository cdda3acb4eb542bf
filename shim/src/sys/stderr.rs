//! Talks to the user, and never into one of the program's files.

use super::sandbox;
use super::signals::discard_pending;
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
    sandbox::allows(&[libc::SYS_ioctl]) && rustix::termios::isatty(stderr())
}

/// Writes nothing once the program has closed or replaced its standard error. Call it on the side stack.
pub fn write(text: &str) {
    if !sandbox::allows(&[libc::SYS_fstat, libc::SYS_write])
        || identity().is_none_or(|now| ORIGINAL.get() != Some(&Some(now)))
    {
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
    write(&format!("gputrack: {}\n", gputrack_report::text::printable(line)));
}
