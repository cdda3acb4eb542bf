//! Version 2, which tells a pool and the heap from GPU libraries only by their names.

use crate::table::Records;
use crate::{Directory, HEAP, Header, KINDS, Kind, Site, Snapshot, Source, SourceId, code_of};

pub const HEADER_SIZE: usize = std::mem::offset_of!(Header, tables) + 16 * size_of::<Directory>();

/// The family of its only pool.
const POOL: &str = "PyTorch pool";

pub fn upgrade(ledger: &mut Snapshot) {
    let mut sources: Vec<Source> = ledger.sources.iter().collect();
    let mut pool = SourceId(u16::MAX);
    for (id, source) in (0..u16::MAX).map(SourceId).zip(&mut sources) {
        match &*ledger.text(source.family) {
            POOL => (source.kind, pool) = (code_of(&KINDS, Kind::Pool).into(), id),
            HEAP => source.kind = code_of(&KINDS, Kind::Heap).into(),
            _ => {}
        }
    }
    let mut sites: Vec<Site> = ledger.sites.iter().collect();
    for (id, site) in (0..).zip(&mut sites) {
        site.flags |= if site.source == pool && site.total.0 != id { Site::COUNTS_RUNS } else { 0 };
    }
    let mut levels: Vec<_> = ledger.pool_levels.iter().collect();
    levels.iter_mut().for_each(|level| level.source = pool);
    ledger.sources = Records::owned(&sources);
    ledger.sites = Records::owned(&sites);
    ledger.pool_levels = Records::owned(&levels);
}
