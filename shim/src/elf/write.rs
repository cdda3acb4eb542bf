//! Writes to memory that the loader has made read-only.

use super::Segments;
use crate::sys::{pages, proc_file, sandbox};
use rustix::mm::{MprotectFlags, mprotect};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Changes words of one module. It keeps the page in hand writable until it moves on.
pub struct Writer<'a> {
    segments: Segments<'a>,
    page: usize,
    was_read_only: bool,
}

/// Writes as a debugger does. No page is ever both writable and executable, or stops being executable.
///
/// # Safety
/// No thread may be running the bytes that change, and the new ones must be sound to run.
pub unsafe fn write_code(address: usize, bytes: &[u8]) -> std::io::Result<()> {
    sandbox::require(sandbox::allows_files())?;
    std::fs::File::options().write(true).open(proc_file("mem"))?.write_all_at(bytes, address as u64)
}

impl<'a> Writer<'a> {
    pub fn new(segments: Segments<'a>) -> Self {
        Self { segments, page: 0, was_read_only: false }
    }

    /// None if the system forbids it.
    ///
    /// # Safety
    /// `address` must be an aligned word of this module, which can do with the new value as well
    /// as with the old.
    pub unsafe fn write(&mut self, address: usize, value: usize) -> Option<()> {
        if self.segments.is_code(address) {
            // SAFETY: the word is data that shares a segment with code.
            return unsafe { write_code(address, &value.to_ne_bytes()) }.ok();
        }
        let page = address & !(pages::size() - 1);
        if page != self.page {
            self.close();
            if !pages::is_writable(address) {
                // SAFETY: it adds a permission to a page of data.
                unsafe { mprotect(page as *mut _, 1, MprotectFlags::READ | MprotectFlags::WRITE) }
                    .ok()?;
                self.was_read_only = true;
            }
            self.page = page;
        }
        // SAFETY: the word is aligned and writable; other threads may be reading it.
        unsafe { AtomicUsize::from_ptr(address as *mut usize) }.store(value, Ordering::Release);
        Some(())
    }

    fn close(&mut self) {
        if std::mem::take(&mut self.was_read_only) {
            // SAFETY: it puts back the permission that the page had.
            let _ = unsafe { mprotect(self.page as *mut _, 1, MprotectFlags::READ) };
        }
        self.page = 0;
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.close();
    }
}
