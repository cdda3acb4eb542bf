//! What other threads still work with at exit is not lost, though the search finds no pointer to it.
//!
//! A thread may have it in a register, or may have freed it since the recording ended.

use crate::record::Allocation;
use crate::record::ledger::Shard;
use gputrack_ledger::{Lives, Site, SiteId, Tick};
use std::collections::BTreeMap;

/// A thread may hold what this many of its calls made at one site.
const CALLS_IN_HAND: u64 = 2;
/// A block may be in a queue until it is this many times as old as its site's blocks get on average.
const MEAN_LIVES: u64 = 4;

/// Takes for referenced what the `running` threads may hold. `site` gives a site, and the lives of
/// its blocks that died.
pub fn excuse(
    results: &mut [(Allocation, bool)],
    running: &[Shard],
    end: Tick,
    site: impl Fn(SiteId) -> (Site, Lives),
) {
    if running.is_empty() {
        return;
    }
    let mut unreferenced: BTreeMap<SiteId, Vec<(Tick, &mut bool)>> = BTreeMap::new();
    for (allocation, is_referenced) in results.iter_mut().filter(|result| !result.1) {
        if let Some(id) = allocation.site() {
            unreferenced.entry(id).or_default().push((allocation.birth(), is_referenced));
        }
    }
    for (id, blocks) in unreferenced {
        let (Site { source, counters, .. }, lives) = site(id);
        let is_young = |birth: Tick| end.since(birth) / MEAN_LIVES < lives.sum / lives.count.max(1);
        let callers = running.iter().filter(|shard| shard.calls(source) > 0).count() as u64;
        let in_hand = callers * CALLS_IN_HAND * counters.born.div_ceil(counters.calls.max(1));
        let are_few = blocks.iter().filter(|block| !is_young(block.0)).count() as u64 <= in_hand;
        for (birth, is_referenced) in blocks {
            *is_referenced = are_few || is_young(birth);
        }
    }
}
