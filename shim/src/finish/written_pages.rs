//! Which pages the process has written to. No other can hold a pointer of its own.

use crate::sys::{pages, proc_file, sandbox};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

const PRESENT_OR_SWAPPED: u64 = 3 << 62;
const OF_A_FILE: u64 = 1 << 61;

/// The kernel's page map, which a process that has changed its user can't open.
pub struct WrittenPages(Option<File>);

impl WrittenPages {
    pub fn open() -> Self {
        let pages = Self(File::open(proc_file("pagemap")).ok());
        // An emulator's map may be of other addresses.
        let here = std::hint::black_box(&pages) as *const Self as usize & !(pages::size() - 1);
        let is_true = pages.by_the_map(here, 1).is_some_and(|written| written[0]);
        Self(pages.0.filter(|_| is_true))
    }

    /// An answer for each page.
    pub fn among(&self, range: &Range<usize>) -> Vec<bool> {
        let count = range.len().div_ceil(pages::size());
        self.by_the_map(range.start, count).unwrap_or_else(|| resident(range, count))
    }

    fn by_the_map(&self, start: usize, count: usize) -> Option<Vec<bool>> {
        let (mut entries, at) = (vec![0u64; count], start / pages::size() * size_of::<u64>());
        self.0.as_ref()?.read_exact_at(bytemuck::cast_slice_mut(&mut entries), at as u64).ok()?;
        let is_written = |entry: &u64| entry & PRESENT_OR_SWAPPED != 0 && entry & OF_A_FILE == 0;
        Some(entries.iter().map(is_written).collect())
    }
}

/// These include a library's data that was never touched, if it is in the page cache.
fn resident(range: &Range<usize>, count: usize) -> Vec<bool> {
    let mut pages = vec![0u8; count];
    let is_known = sandbox::allows(&[libc::SYS_mincore])
    // SAFETY: there is a byte for each page asked about.
    && unsafe { libc::mincore(range.start as _, range.len(), pages.as_mut_ptr()) } == 0;
    pages.iter().map(|page| page & 1 != 0 || !is_known).collect()
}
