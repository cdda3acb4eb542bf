//! What each source holds in all, for whoever must know without taking its lock.

use crate::sys::PerProcess;
use gputrack_ledger::MAX_SOURCES;
use gputrack_ledger::SourceId;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The resources that are bytes come first in the ledger's list.
pub type Bytes = [u64; 5];

pub static LEVELS: PerProcess<[[AtomicU64; 5]; MAX_SOURCES]> = PerProcess::new();

/// The source's lock must be held.
#[inline(always)]
pub fn change(source: SourceId, resource: u8, by: i64) {
    if let Some(level) = LEVELS[source.index() % MAX_SOURCES].get(usize::from(resource)) {
        level.store(level.load(Relaxed).saturating_add_signed(by), Relaxed);
    }
}

pub fn sum(sources: impl IntoIterator<Item = SourceId>) -> Bytes {
    let mut sums = Bytes::default();
    for source in sources {
        for (sum, level) in sums.iter_mut().zip(&LEVELS[source.index() % MAX_SOURCES]) {
            *sum = sum.saturating_add(level.load(Relaxed));
        }
    }
    sums
}
