//! Between version 1's records and this release's.

use super::read::{Sections, SiteSections};
use super::records::{self as old, StackRecord};
use crate::format::site::{Backtrace, HistoryId, RowId, Site, SiteId};
use crate::format::snapshot::Snapshot;
use crate::format::table::Records;

pub fn upgrade(ledger: Sections<'_>) -> Snapshot<'_> {
    let mut sites: Vec<Site> = ledger.sites.sites.iter().map(upgrade_site).collect();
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
        histories: ledger.sites.histories,
        frames: ledger.frames,
        python_lines: Records::owned(&[]),
    }
}

fn upgrade_site(site: old::Site) -> Site {
    let old::Site { resource, flags, handle_type, frames, lost, referenced, tally, .. } = site;
    Site {
        row: RowId(site.row),
        resource,
        flags,
        total: SiteId(site.total.into()),
        history: HistoryId::new(usize::from(site.history).checked_sub(1)),
        reserved: 0,
        stack: Backtrace::default(),
        handle_type,
        frames,
        lost,
        referenced,
        tally,
    }
}

/// As many sites as version 1 can number, for programs that were written against its records.
pub fn downgrade<'a>(ledger: &Snapshot<'a>) -> SiteSections<'a> {
    let (mut sites, mut stacks) = (Vec::new(), Vec::new());
    for (index, site) in (0..u16::MAX).zip(ledger.sites.iter()) {
        let Site { resource, flags, handle_type, frames, lost, referenced, tally, .. } = site;
        let history = site.history.index().and_then(|index| u16::try_from(index + 1).ok());
        sites.push(old::Site {
            row: site.row.0,
            resource,
            flags,
            total: site.total.0 as u16,
            history: history.unwrap_or(0),
            handle_type,
            frames,
            lost,
            referenced,
            tally,
        });
        if let Backtrace { first, inner, outer, flags, taken: 1.. } = site.stack {
            stacks.push(StackRecord { first, site: index, inner, outer, flags: flags.into() });
        }
    }
    SiteSections {
        sites: Records::owned(&sites),
        histories: ledger.histories.clone(),
        stacks: Records::owned(&stacks),
    }
}
