//! Keeps the level of what a source allocates in standby, at one site with no call path.

use super::allocation::Allocation;
use super::call_path::{Path, hash};
use super::site_index::{SourceSites, What};
use crate::record::levels;
use gputrack_ledger::{Site, SourceId, Tick};

/// No `SourceWriter` may be open.
#[inline]
pub fn add(source: SourceId, what: What, size: u64) -> Option<Allocation> {
    add_to(&mut SourceSites::lock(source)?, what, size)
}

#[inline(never)]
pub(super) fn add_to(sites: &mut SourceSites, what: What, size: u64) -> Option<Allocation> {
    let source = sites.source();
    let path = Path { key: hash((source, "standby")), is_by_line: true, ..Path::default() };
    sites.find(what, &path, 0, 0, |known, site| {
        // A full table gives the site that takes all the rest, whose figures are a verdict's.
        (site.counters.born == 0).then(|| site.in_standby = 1)?;
        let allocation = Allocation::new(source, known.site, size, what.is_block, Tick(0));
        change(site, allocation, 1);
        Some(allocation)
    })?
}

/// `sign` is 1 as the allocation comes, and -1 as it goes.
#[inline(always)]
pub(super) fn change(site: &mut Site, allocation: Allocation, sign: i32) {
    let by = i64::from(sign) * allocation.size() as i64;
    let blocks = sign * i32::from(allocation.is_block());
    site.counters.level = site.counters.level.saturating_add_signed(by);
    site.counters.blocks = site.counters.blocks.wrapping_add_signed(blocks);
    levels::change(site, by);
}
