//! Lets the program read its own ledger while the recording goes on.

use super::ledger;
use super::sites::site_index::{SourceSites, with_all_locked};
use crate::notes;
use crate::sys::sandbox;
use gputrack_ledger::{Site, SiteId};
use gputrack_report::live::Description;

/// What each site holds, by its number.
pub fn levels() -> Option<Vec<u64>> {
    if !ledger::exists() {
        return Some(Vec::new());
    }
    // SAFETY: a site changes only under its source's lock.
    let level = |index| unsafe { (*ledger::record::<Site>(index)).counters.level };
    with_all_locked(|| (0..ledger::used::<Site>()).map(level).collect())
}

pub fn describe(sites: &[SiteId], with_stacks: bool) -> Option<Description> {
    sandbox::allows_files().then_some(())?;
    if !ledger::exists() {
        return Some(Description::of_warnings(notes::all()));
    }
    // SAFETY: it exists, and sites and their histories change only under their sources' locks.
    let copy = with_all_locked(|| unsafe { ledger::copy() })?.ok()?;
    // Reading symbols can take longer than other threads wait for a lock.
    Some(Description::of_sites(&copy, sites, with_stacks))
}

/// Has a site take its stack again, since the one that it has may be from another caller.
pub fn renew_stacks(sites: &[SiteId]) -> Option<()> {
    for &site in sites.iter().filter(|site| site.index() < ledger::used::<Site>()) {
        // SAFETY: no site is borrowed while all are locked.
        let source = with_all_locked(|| unsafe { (*ledger::record::<Site>(site.index())).source })?;
        SourceSites::lock(source)?.forget_stack(site);
    }
    Some(())
}
