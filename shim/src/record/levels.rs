//! What each source holds in all, for whoever must know without taking its lock.

use super::live_sets::peaks;
use super::{ledger, sources, standby, timeline};
use crate::sys::PerProcess;
use gputrack_ledger::standby::{ByTotal, Total};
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
    /// Since the totals were last taken.
    lowest: AtomicU64,
    /// All that has been freed at sites that [`standby::has_retired`].
    retired: AtomicU64,
}

pub static LEVELS: PerProcess<[[Level; RESOURCES.len()]; MAX_SOURCES]> = PerProcess::new();

/// The source's lock must be held.
#[inline(always)]
pub fn change(site: &Site, by: i64) {
    if site.resource == code_of(&RESOURCES, Resource::Device) {
        peaks::add(site, by);
    }
    let of_source = &LEVELS[site.source.index() % MAX_SOURCES];
    let level = &of_source[usize::from(site.resource) % RESOURCES.len()];
    let now = level.now.load(Relaxed).saturating_add_signed(by);
    level.now.store(now, Relaxed);
    if by < 0 {
        level.lowest.store(now.min(level.lowest.load(Relaxed)), Relaxed);
        if standby::has_retired(site) {
            level.retired.store(level.retired.load(Relaxed) + by.unsigned_abs(), Relaxed);
        }
    } else if now >= next_height(level.noted.load(Relaxed)) {
        level.noted.store(now, Relaxed);
        timeline::note_rise();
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

/// Each total's lowest level since the last time, and all that has been freed at its retired sites.
pub fn take_totals() -> (ByTotal<u64>, ByTotal<u64>) {
    let (mut lowest, mut retired) = <(ByTotal<u64>, ByTotal<u64>)>::default();
    for (source, levels) in LEVELS.iter().enumerate().take(ledger::sources()) {
        let is_pool = sources::of_pools().any(|pool| pool.1.index() == source);
        for (level, resource) in levels.iter().zip(RESOURCES) {
            let total = Total::of(resource, is_pool) as usize;
            lowest[total] += level.lowest.swap(level.now.load(Relaxed), Relaxed);
            retired[total] += level.retired.load(Relaxed);
        }
    }
    (lowest, retired)
}
