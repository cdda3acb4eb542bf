//! The ledger's memory: mappings of its file, or private ones while it has none or that can't grow.

use crate::sys::held_files::{Held, identity};
use crate::sys::{pages, sandbox, shared_pages, signals, status};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::mm::{self, Advice, MapFlags};
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::path::PathBuf;
use std::ptr::{NonNull, null_mut};

#[derive(Default)]
pub struct Storage {
    /// The address and length of each mapping, in the file's order.
    mappings: Vec<(usize, usize)>,
    /// With its device and inode, for when the program has closed the shim's descriptor.
    file: Option<(PathBuf, [u64; 2])>,
    /// The errno with which that failed.
    pub growth_error: i32,
}

/// What it takes to make a file that is open longer.
const TO_GROW: [libc::c_long; 2] = [libc::SYS_fallocate, libc::SYS_madvise];

/// A store into a hole on a full disk would raise SIGBUS.
fn allocate(file: BorrowedFd, offset: usize, length: usize) -> io::Result<()> {
    // SAFETY: it is an open descriptor.
    let code = unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as i64, length as i64) };
    signals::discard_pending_size_signal();
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

/// Only the kernel reads the memory, which may have atomics that are changing.
fn write_at(file: BorrowedFd, mut memory: Range<usize>, mut offset: usize) -> io::Result<()> {
    while !memory.is_empty() {
        let (from, length) = (memory.start as *const _, memory.len());
        // SAFETY: the kernel checks the addresses, and only reads them.
        match unsafe { libc::pwrite(file.as_raw_fd(), from, length, offset as i64) } {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            ..0 => return Err(io::Error::last_os_error()),
            done => (memory.start, offset) = (memory.start + done as usize, offset + done as usize),
        }
    }
    Ok(())
}

/// # Safety
/// `over` must be null, or the shim's own mapping of the same bytes.
unsafe fn map(
    file: BorrowedFd,
    offset: usize,
    length: usize,
    over: *mut u8,
) -> io::Result<*mut u8> {
    let flags = if over.is_null() { MapFlags::SHARED } else { MapFlags::SHARED | MapFlags::FIXED };
    // SAFETY: the caller's promise, and only this process writes the file.
    let start =
        unsafe { mm::mmap(over.cast(), length, pages::READ_WRITE, flags, file, offset as u64) }?;
    // SAFETY: it only stops the kernel from reading ahead.
    let _ = unsafe { mm::madvise(start, length, Advice::Random) };
    // SAFETY: the ledger's mappings are never removed, and zero is valid for every record.
    unsafe { shared_pages::keep_from_children(start as usize..start as usize + length) };
    Ok(start.cast())
}

impl Storage {
    fn length(&self) -> usize {
        self.mappings.iter().map(|(_, length)| length).sum()
    }

    /// Zeroed memory, and its offset in the file; that is 0 once the file can't grow.
    pub fn grow(&mut self, length: usize) -> Option<(NonNull<u8>, u64)> {
        let (offset, length) = (self.length(), length.next_multiple_of(pages::size()));
        let start = match self.grow_file(offset, length) {
            Some(Ok(start)) => NonNull::new(start)?,
            Some(Err(error)) => {
                (self.file, self.growth_error) = (None, error.raw_os_error().unwrap_or(libc::EIO));
                pages::map(length)?
            }
            None => pages::map(length)?,
        };
        self.mappings.push((start.as_ptr() as usize, length));
        Some((start, if self.growth_error == 0 { offset as u64 } else { 0 }))
    }

    fn grow_file(&self, offset: usize, length: usize) -> Option<io::Result<*mut u8>> {
        let flags = OFlags::RDWR | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        // A child that is finishing its parent's step must not write to its parent's file.
        let (path, ours) = self.file.as_ref().filter(|_| !status::is_forked())?;
        let open = || {
            let file = rustix::fs::open(path, flags, Mode::empty())?;
            if identity(file.as_fd())? == *ours { Ok(file) } else { Err(Errno::STALE.into()) }
        };
        Some(Held::Ledger.with(open, |file| {
            sandbox::require(sandbox::allows(&TO_GROW))?;
            allocate(file, offset, length)?;
            // SAFETY: the kernel picks the address.
            unsafe { map(file, offset, length, null_mut()) }
        }))
    }

    /// Goes on in `file`, which will be found at `path`.
    ///
    /// # Safety
    /// Nothing may write to the ledger meanwhile.
    pub unsafe fn move_into(&mut self, file: BorrowedFd, path: PathBuf) -> io::Result<()> {
        allocate(file, 0, self.length())?;
        let mut offset = 0;
        for &(start, length) in &self.mappings {
            write_at(file, start..start + length, offset)?;
            // SAFETY: the file now has the mapping's bytes, which the caller keeps as they are.
            unsafe { map(file, offset, length, start as *mut u8) }?;
            offset += length;
        }
        self.file = Some((path, identity(file)?));
        Held::Ledger.keep(file);
        Ok(())
    }
}
