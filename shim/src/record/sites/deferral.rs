//! Whether threads may keep allocations out of the ledger for a while.
//!
//! No thread can record another's allocations. So a program that reads its own ledger has
//! them all recorded at once.

use crate::record::calls::first_time;
use crate::record::sites;
use gputrack_ledger::SourceId;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_FORBIDDEN: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_allowed() -> bool {
    !IS_FORBIDDEN.load(Relaxed)
}

pub fn forbid() {
    IS_FORBIDDEN.store(true, Relaxed);
}

/// Whether threads write to a source in batches. Not where the call in flight has to tell first times apart.
#[inline(always)]
pub fn may_batch(source: SourceId) -> bool {
    sites::is_crowded(source) && !first_time::has_work(source)
}
