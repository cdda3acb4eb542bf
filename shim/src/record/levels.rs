//! What each row holds in all, for whoever must know without taking its lock.

use crate::sys::PerProcess;
use gputrack_core::internal::RowId;
use gputrack_core::ledger::records::MAX_ROWS;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The resources that are bytes come first in the ledger's list.
pub type Bytes = [u64; 5];

pub static LEVELS: PerProcess<[[AtomicU64; 5]; MAX_ROWS]> = PerProcess::new();

/// The row's lock must be held.
#[inline(always)]
pub fn change(row: RowId, resource: u8, by: i64) {
    if let Some(level) = LEVELS[row.index() % MAX_ROWS].get(usize::from(resource)) {
        level.store(level.load(Relaxed).saturating_add_signed(by), Relaxed);
    }
}

pub fn sum(rows: impl IntoIterator<Item = RowId>) -> Bytes {
    let mut sums = Bytes::default();
    for row in rows {
        for (sum, level) in sums.iter_mut().zip(&LEVELS[row.index() % MAX_ROWS]) {
            *sum = sum.saturating_add(level.load(Relaxed));
        }
    }
    sums
}
