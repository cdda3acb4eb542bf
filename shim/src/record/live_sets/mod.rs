//! Copies the sites' levels at each device's [`peaks`], and at the [`failures`] of allocations. The
//! driver's own part is told by its [`reservations`].

pub mod failures;
pub mod peaks;
pub mod reservations;

use super::sites::site_index::each_site;
use super::{ledger, standby, timeline};
use crate::settings;
use crate::sys::nanoseconds;
use bytemuck::Zeroable;
use gputrack_ledger::standby::Total;
use gputrack_ledger::{Cohort, Counters, History, Site, SiteId, Stored, Tick};
use gputrack_ledger::{LIVE_SITES, LiveSet, LiveSite, RESOURCES, code_of};
use gputrack_report::Resource;
use rustc_hash::FxHashMap;

/// What is alive now, apart from the heap between calls. `device` is as in a site, and `pinned` as in
/// a [`LiveSite`].
fn take(resource: Resource, device: u32, pinned: &FxHashMap<SiteId, u64>) -> Option<LiveSet> {
    let (code, tick, mut sites) = (code_of(&RESOURCES, resource), ledger::now(), Vec::new());
    let (is_on_device, mut in_pools) = (resource == Resource::Device, 0);
    let records = Total::ALL.map(standby::records);
    each_site(|id, site| {
        let is_there = !is_on_device || peaks::device_of(site.device) == device;
        let is_sampled = site.is_between_calls() && !site.counts_runs();
        if site.resource == code
            && site.counters.level > 0
            && id != site.total
            && is_there
            && !is_sampled
        {
            in_pools += if site.counts_runs() { site.counters.level } else { 0 };
            sites.push(LiveSite {
                site: id,
                blocks: site.counters.blocks,
                size: site.counters.level,
                pinned: pinned.get(&id).copied().unwrap_or(0),
                rises: match Total::of_site(site).filter(|_| site.is_for_standby()) {
                    Some(total) => records[total as usize],
                    None => rises(site, tick).unwrap_or(0),
                },
            });
        }
    })?;
    sites.sort_unstable_by_key(|site| std::cmp::Reverse(site.size + site.pinned));
    let (largest, rest) = sites.split_at(sites.len().min(LIVE_SITES));
    let mut live = LiveSet {
        time: nanoseconds(libc::CLOCK_MONOTONIC).saturating_sub(settings::get()?.started),
        tick,
        device,
        resource: code.into(),
        in_use: sites.iter().map(|site| site.size).sum(),
        reserved: timeline::reserved(resource, device.saturating_sub(1)),
        rest: rest.iter().map(|site| site.size).sum(),
        ..LiveSet::zeroed()
    };
    live.sites[..largest.len()].copy_from_slice(largest);
    if is_on_device {
        live.in_use = peaks::in_use(device);
    }
    if is_on_device && crate::elf::is_attached() {
        // Blocks from before the shim came are at no site, and must not pass for free room.
        let earlier = timeline::in_use(device.saturating_sub(1)).saturating_sub(in_pools);
        live.reserved = live.reserved.saturating_sub(earlier);
    }
    Some(live)
}

/// For a [`LiveSet`], a failure or a reservation.
fn change<R: Stored>(index: usize, change: impl FnOnce(&mut R)) -> Option<()> {
    // SAFETY: those records are used only under the ledger's lock.
    ledger::with_lock(|| change(unsafe { &mut *ledger::record(index) }))
}

/// As in a [`LiveSite`]. The site must be locked.
fn rises(site: &Site, now: Tick) -> Option<u64> {
    let Counters { level, peak_call, cycle, .. } = site.counters;
    (site.counters.is_rising(now) && peak_call >= cycle / 2).then_some(())?;
    // SAFETY: a history belongs to one site, and shares its lock.
    let history = unsafe { &*ledger::record::<History>(site.history.index()?) };
    let runs = |cohort: &Cohort| u64::from(cohort.calls.min(cohort.blocks));
    let cohorts = || history.cohorts.all().iter();
    cohorts().all(|it| it.size / runs(it).max(1) <= level / 2).then(|| cohorts().map(runs).sum())
}
