//! What each source holds in all, for whoever must know without taking its lock.

use super::live_sets::peaks;
use super::timeline;
use crate::sys::PerProcess;
use gputrack_ledger::{MAX_SOURCES, RESOURCES, Site, SourceId, code_of, next_height};
use gputrack_report::Resource;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The resources that are bytes come first in the ledger's list.
pub type Bytes = [u64; 5];

#[derive(bytemuck::Zeroable)]
pub struct Level {
    now: AtomicU64,
    /// What it was when it last asked the timeline for a point.
    noted: AtomicU64,
}

pub static LEVELS: PerProcess<[[Level; 5]; MAX_SOURCES]> = PerProcess::new();

/// The source's lock must be held.
#[inline(always)]
pub fn change(site: &Site, by: i64) {
    if site.resource == code_of(&RESOURCES, Resource::Device) {
        peaks::add(site, by);
    }
    if let Some(level) = LEVELS[site.source.index() % MAX_SOURCES].get(usize::from(site.resource)) {
        let now = level.now.load(Relaxed).saturating_add_signed(by);
        level.now.store(now, Relaxed);
        if now >= next_height(level.noted.load(Relaxed)) {
            level.noted.store(now, Relaxed);
            timeline::note_rise();
        }
    }
}

pub fn sum(sources: impl IntoIterator<Item = SourceId>) -> Bytes {
    let mut sums = Bytes::default();
    for source in sources {
        for (sum, level) in sums.iter_mut().zip(&LEVELS[source.index() % MAX_SOURCES]) {
            *sum = sum.saturating_add(level.now.load(Relaxed));
        }
    }
    sums
}
