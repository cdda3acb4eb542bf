//! Gives a number to each chain of nested regions. One that is in no other has its name's.

use super::names::NameId;
use gputrack_ledger::{MAX_REGION_NAMES, RegionId};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const CELLS: usize = 1 << 15;
const PROBES: usize = 16;

/// Each is an outer chain's number, and then the name of the region inside it.
static CHAINS: [AtomicU32; CELLS] = [const { AtomicU32::new(0) }; CELLS];

/// Where there is no room for a new chain, it is the inner region alone.
pub fn inside(outer: RegionId, name: NameId) -> RegionId {
    let alone = RegionId(name.index() as u16);
    if outer == RegionId::NONE {
        return alone;
    }
    if name == NameId::NONE || split(outer).1 == name {
        return outer;
    }
    let chain = u32::from(outer.0) << 16 | u32::from(alone.0);
    let first = (chain.wrapping_mul(0x9E37_79B1) >> 16) as usize;
    let has_it = |cell: &usize| {
        let cell = &CHAINS[cell % CELLS];
        if cell.load(Relaxed) == 0 {
            let _ = cell.compare_exchange(0, chain, Relaxed, Relaxed);
        }
        cell.load(Relaxed) == chain
    };
    let cell = (first..first + PROBES).find(has_it);
    cell.map_or(alone, |cell| RegionId((MAX_REGION_NAMES + cell % CELLS) as u16))
}

fn split(region: RegionId) -> (RegionId, NameId) {
    let cell = usize::from(region.0).checked_sub(MAX_REGION_NAMES);
    let chain = cell.map_or(region.0.into(), |cell| CHAINS[cell % CELLS].load(Relaxed));
    (RegionId((chain >> 16) as u16), NameId(chain as u16))
}

/// Innermost first.
pub fn names(region: RegionId) -> impl Iterator<Item = NameId> {
    let links = std::iter::successors(Some(split(region)), |&(outer, _)| Some(split(outer)));
    links.map(|(_, name)| name).take_while(|&name| name != NameId::NONE)
}
