//! Lists the shim's anonymous mappings, so that the search for pointers need not read them.
//!
//! One that finds no room is left out, which only costs time. A forked child has them all too.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

const PROBES: usize = 16;
const PAGE_BITS: u32 = 12;
const LENGTH_BITS: u32 = 24;

/// Each has a start and then a length, both in pages.
static CELLS: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];

fn cells_of(start: usize) -> impl Iterator<Item = &'static AtomicU64> {
    let home = start.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 52;
    (home..home + PROBES).map(|index| &CELLS[index % CELLS.len()])
}

fn range_in(cell: &AtomicU64) -> Range<usize> {
    let word = cell.load(SeqCst) as usize;
    let start = word >> LENGTH_BITS << PAGE_BITS;
    start..start + ((word % (1 << LENGTH_BITS)) << PAGE_BITS)
}

pub(super) fn add(start: usize, length: usize) {
    let pages = (length >> PAGE_BITS).min((1 << LENGTH_BITS) - 1);
    let word = (start >> PAGE_BITS << LENGTH_BITS | pages) as u64;
    cells_of(start).any(|cell| cell.compare_exchange(0, word, SeqCst, SeqCst).is_ok());
}

/// Before it is unmapped, and its addresses can be the program's.
pub(super) fn remove(start: usize) {
    cells_of(start)
        .filter(|cell| range_in(cell).start == start)
        .for_each(|cell| cell.store(0, SeqCst));
}

pub fn all() -> impl Iterator<Item = Range<usize>> {
    CELLS.iter().map(range_in).filter(|range| !range.is_empty())
}

#[cfg(test)]
mod tests {
    use crate::sys::pages;

    #[test]
    fn a_mapping_is_listed_until_it_is_unmapped() {
        let length = 37 * pages::size();
        let start = pages::map(length).unwrap().as_ptr();
        let is_listed = || super::all().any(|range| range == (start.addr()..start.addr() + length));
        assert!(is_listed());
        // SAFETY: it was never used.
        unsafe { pages::unmap(start, length) };
        assert!(!is_listed());
    }
}
