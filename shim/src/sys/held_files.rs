//! The few files that the shim keeps open, so that it opens none while the program runs.
//!
//! Opening a file takes the lowest free number, which another thread may have just freed in order to
//! get it. So each file is opened once, at the first GPU call, and moved to a high number. The
//! program may close or replace it there, so it is checked before each use.

use super::{Lock, PerProcess, sandbox};
use rustix::process::{Resource, getrlimit};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub enum Held {
    Ledger,
    /// The process's `status` file and `fd` folder.
    Status,
    Descriptors,
    /// Its `mem` file, under a seccomp filter.
    Memory,
    Trace,
}

/// The files go in the last so many numbers below the limit, or below `select`'s if that is lower.
const TOP: u64 = 16;

struct Slot {
    /// 0 for none.
    number: AtomicI32,
    device_and_inode: [AtomicU64; 2],
}

/// A forked child inherits these, so that it can close them.
static SLOTS: [Slot; 5] = [const {
    Slot { number: AtomicI32::new(0), device_and_inode: [const { AtomicU64::new(0) }; 2] }
}; 5];

pub static LOCK: PerProcess<Lock<()>> = PerProcess::new();

pub fn identity(file: BorrowedFd) -> io::Result<[u64; 2]> {
    sandbox::require(sandbox::allows(&[libc::SYS_fstat]))?;
    Ok(rustix::fs::fstat(file).map(|stat| [stat.st_dev, stat.st_ino])?)
}

impl Slot {
    fn file(&self) -> Option<BorrowedFd<'_>> {
        let number = Some(self.number.load(Relaxed)).filter(|&number| number != 0)?;
        // SAFETY: it is only passed to the kernel, which refuses one that has been closed.
        let file = unsafe { BorrowedFd::borrow_raw(number) };
        let own = self.device_and_inode.each_ref().map(|part| part.load(Relaxed));
        (identity(file).ok()? == own).then_some(file)
    }

    fn close(&self) {
        if self.file().is_some() && sandbox::allows(&[libc::SYS_close]) {
            // SAFETY: the number still stands for the file that the shim opened.
            unsafe { rustix::io::close(self.number.load(Relaxed)) };
        }
        self.number.store(0, Relaxed);
    }

    /// Keeps a copy, unless the program is so short of numbers that it may need that one.
    fn keep(&self, file: BorrowedFd) -> Option<()> {
        self.close();
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1024);
        let (lowest, own) = ((limit >= 4 * TOP).then(|| limit - TOP)?, identity(file).ok()?);
        let copy = rustix::io::fcntl_dupfd_cloexec(file, lowest as i32).ok()?;
        self.device_and_inode.iter().zip(own).for_each(|(part, value)| part.store(value, Relaxed));
        self.number.store(copy.into_raw_fd(), Relaxed);
        Some(())
    }
}

impl Held {
    pub fn keep(self, file: BorrowedFd) -> Option<()> {
        LOCK.lock().and_then(|_lock| SLOTS[self as usize].keep(file))
    }

    /// Runs `work` on the file. Where that is gone, or `work` fails on it, it is opened again.
    pub fn with<T>(
        self,
        open: impl FnOnce() -> io::Result<OwnedFd>,
        mut work: impl FnMut(BorrowedFd) -> io::Result<T>,
    ) -> io::Result<T> {
        let (slot, _lock) = (&SLOTS[self as usize], LOCK.lock().ok_or(io::ErrorKind::Deadlock)?);
        let failure = match slot.file().map(&mut work) {
            Some(Ok(done)) => return Ok(done),
            Some(Err(error)) => Some(error),
            None => None,
        };
        let opened = sandbox::require(sandbox::allows_files()).and_then(|()| open());
        let opened = opened.map_err(|error| failure.unwrap_or(error))?;
        match slot.keep(opened.as_fd()).and_then(|()| slot.file()) {
            Some(kept) => {
                drop(opened);
                work(kept)
            }
            None => work(opened.as_fd()),
        }
    }
}

/// How many descriptors are the shim's while it uses this one.
pub fn count(in_use: BorrowedFd) -> usize {
    let others =
        SLOTS.iter().filter_map(Slot::file).filter(|file| file.as_raw_fd() != in_use.as_raw_fd());
    others.count() + 1
}

pub(super) fn close_all() {
    SLOTS.iter().for_each(Slot::close);
}
