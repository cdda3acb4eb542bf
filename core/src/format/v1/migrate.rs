//! Between version 1's records and this release's.

use super::evidence;
use super::read::{Sections, SiteSections};
use super::records::{self as old, StackRecord};
use crate::format::records::{KINDS, MAX_ROWS};
use crate::format::site::{Backtrace, HistoryId, RowId, Site, SiteId};
use crate::format::snapshot::Snapshot;
use crate::format::table::Records;
use crate::format::tally::Tally;
use crate::report::Kind;

pub fn upgrade(ledger: Sections<'_>) -> Snapshot<'_> {
    let (mut calls, mut all_calls) = (vec![0u64; MAX_ROWS], 0u64);
    for stripe in ledger.stripes.iter() {
        all_calls = all_calls.saturating_add(stripe.total);
        calls.iter_mut().zip(stripe.calls).for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }
    for (calls, row) in calls.iter_mut().zip(ledger.rows.iter()) {
        if KINDS.get(row.kind as usize) == Some(&Kind::Thread) {
            *calls = all_calls;
        }
    }
    let (mut sites, mut histories) = (Vec::new(), Vec::new());
    for site in ledger.sites.sites.iter().take(u16::MAX.into()) {
        let old =
            usize::from(site.history).checked_sub(1).and_then(|at| ledger.sites.histories.get(at));
        let calls = calls.get(usize::from(site.row)).copied().unwrap_or(0);
        let (tally, history) = evidence::upgrade(site.tally, old, calls);
        sites.push(upgrade_site(site, tally, HistoryId::new(history.map(|_| histories.len()))));
        histories.extend(history);
    }
    // Of a site's stacks the latest whose block is still alive, else the latest.
    for StackRecord { first, site, inner, outer, flags } in ledger.sites.stacks.iter() {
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
        rows: ledger.rows,
        symbols: ledger.symbols,
        modules: ledger.modules,
        samples: ledger.samples,
        stripes: ledger.stripes,
        sites: Records::owned(&sites),
        histories: Records::owned(&histories),
        frames: ledger.frames,
        python_lines: Records::owned(&[]),
        points: Records::owned(&[]),
        pool_levels: Records::owned(&[]),
        clock_marks: Records::owned(&[]),
        region_names: Records::owned(&[]),
        sites_in_regions: Records::owned(&[]),
    }
}

fn upgrade_site(site: old::Site, tally: Tally, history: HistoryId) -> Site {
    let old::Site { resource, flags, handle_type, frames, lost, referenced, .. } = site;
    Site {
        row: RowId(site.row),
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
        tally,
    }
}

/// As many sites as version 1 can number, for programs that were written against its records.
/// They have no histories.
pub fn downgrade<'a>(ledger: &Snapshot<'a>) -> SiteSections<'a> {
    let (mut sites, mut stacks) = (Vec::new(), Vec::new());
    for (index, site) in (0..u16::MAX).zip(ledger.sites.iter()) {
        let Site { resource, flags, handle_type, frames, lost, referenced, tally, .. } = site;
        sites.push(old::Site {
            row: site.row.0,
            resource,
            flags,
            total: site.total.0 as u16,
            history: 0,
            handle_type,
            frames,
            lost,
            referenced,
            tally: evidence::downgrade(&tally),
        });
        if let Backtrace { first, inner, outer, flags, taken: 1.. } = site.stack {
            stacks.push(StackRecord { first, site: index, inner, outer, flags: flags.into() });
        }
    }
    SiteSections {
        sites: Records::owned(&sites),
        histories: Records::owned(&[]),
        stacks: Records::owned(&stacks),
    }
}
