//! A list of stretches of whole pages, which a signal handler or a forked child can read.

use super::pages;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// More than a full ledger has extents.
const MOST: usize = 256;

/// Each is a start and a length.
pub(super) struct PageRanges([[AtomicUsize; 2]; MOST]);

impl PageRanges {
    pub const fn new() -> Self {
        Self([const { [const { AtomicUsize::new(0) }; 2] }; MOST])
    }

    pub fn add(&self, pages: Range<usize>) {
        let claim = |[start, _]: &&[AtomicUsize; 2]| {
            start.compare_exchange(0, pages.start, Relaxed, Relaxed).is_ok()
        };
        let [_, length] = self.0.iter().find(claim).expect("there is room for every extent");
        length.store(pages.len(), Release);
    }

    /// One that is being added is empty.
    pub fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        let range = |[start, length]: &[AtomicUsize; 2]| {
            let (length, start) = (length.load(Acquire), start.load(Relaxed));
            (start != 0).then_some(start..start + length)
        };
        self.0.iter().map_while(range)
    }

    /// # Safety
    /// Zero must be valid for all that is in them, and none of it may be borrowed but for atomics.
    pub unsafe fn zero(&self) {
        // SAFETY: the caller's promise.
        self.iter()
            .for_each(|range| unsafe { pages::replace_with_zeros(range.start, range.len()) });
    }

    pub fn forget_all(&self) {
        let listed = self.0.iter().take_while(|[start, _]| start.load(Relaxed) != 0);
        listed.flatten().for_each(|word| word.store(0, Relaxed));
    }
}
