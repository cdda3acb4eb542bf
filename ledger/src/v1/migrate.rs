//! From version 1's records to this release's.

use super::evidence;
use super::read::Sections;
use super::records::{self as old, StackRecord};
use crate::counters::Counters;
use crate::records::MAX_SOURCES;
use crate::site::{Backtrace, HistoryId, Site, SiteId};
use crate::snapshot::Snapshot;
use crate::table::Records;
use crate::{KINDS, Kind, SourceId};

pub fn upgrade(ledger: Sections<'_>) -> Snapshot<'_> {
    let (mut calls, mut all_calls) = (vec![0u64; MAX_SOURCES], 0u64);
    for shard in ledger.shards.iter() {
        all_calls = all_calls.saturating_add(shard.total);
        calls.iter_mut().zip(shard.calls).for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }
    for (calls, source) in calls.iter_mut().zip(ledger.sources.iter()) {
        if KINDS.get(source.kind as usize) == Some(&Kind::Thread) {
            *calls = all_calls;
        }
    }
    let (mut sites, mut histories) = (Vec::new(), Vec::new());
    for site in ledger.sites.iter().take(u16::MAX.into()) {
        let old = usize::from(site.history).checked_sub(1).and_then(|at| ledger.histories.get(at));
        let calls = calls.get(usize::from(site.source)).copied().unwrap_or(0);
        let (counters, history) = evidence::upgrade(site.counters, old, calls);
        sites.push(upgrade_site(site, counters, HistoryId::new(history.map(|_| histories.len()))));
        histories.extend(history);
    }
    // Of a site's stacks the latest whose block is still alive, else the latest.
    for StackRecord { first, site, inner, outer, flags } in ledger.stacks.iter() {
        let Some(Site { stack, .. }) = sites.get_mut(usize::from(site)) else { continue };
        let flags = flags as u8;
        if stack.taken == 0 || flags & Backtrace::FREED <= stack.flags & Backtrace::FREED {
            *stack = Backtrace { first, inner, outer, flags, taken: 1 };
        }
    }
    Snapshot {
        description: ledger.description,
        exited: false,
        losses: Vec::new(),
        strings: ledger.strings,
        notes: ledger.notes,
        sources: ledger.sources,
        symbols: ledger.symbols,
        modules: ledger.modules,
        samples: ledger.samples,
        shards: ledger.shards,
        sites: Records::owned(&sites),
        histories: Records::owned(&histories),
        frames: ledger.frames,
        python_lines: Records::owned(&[]),
        points: Records::owned(&[]),
        pool_levels: Records::owned(&[]),
        clock_marks: Records::owned(&[]),
        region_names: Records::owned(&[]),
        sites_in_regions: Records::owned(&[]),
        holders: Records::owned(&[]),
        peaks: Records::owned(&[]),
        failures: Records::owned(&[]),
        reservations: Records::owned(&[]),
        standby: Records::owned(&[]),
        stretches: Records::owned(&[]),
        succeeded: false,
    }
}

fn upgrade_site(site: old::Site, counters: Counters, history: HistoryId) -> Site {
    let old::Site { resource, flags, handle_type, frames, lost, referenced, .. } = site;
    Site {
        source: SourceId(site.source),
        resource,
        flags,
        total: SiteId(site.total.into()),
        history,
        latest: SiteId::default(),
        stack: Backtrace::default(),
        handle_type,
        frames,
        lost,
        referenced,
        counters,
        device: 0,
        first_caller: SiteId::default(),
        first_birth: Default::default(),
        steps: 0,
        last_step: 0,
        operations: 0,
        in_standby: 0,
        second_step: Default::default(),
    }
}
