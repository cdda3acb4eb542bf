//! Finds what holds every array, where no blocks have been recorded to search for.

use super::arrays::{self, Storage};
use super::objects::Heap;
use super::targets::{Class, Target, Targets, Way};
use super::walk::Walk;
use super::{Deadline, Holder, paths, roots, unreached};
use crate::python::Paused;
use gputrack_ledger::{SiteId, Tick};
use rustc_hash::FxHashMap;

/// A type of array and its device, which is none on the host.
pub type Group = (&'static str, Option<u32>);

/// The holders' shares are by site, and each site here stands for a group.
pub fn census(
    paused: &Paused,
    deadline: Deadline,
) -> Option<(Vec<Holder>, FxHashMap<SiteId, Group>)> {
    let heap = Heap::of(paused);
    let modules = roots::modules(&heap);
    let mut walk = Walk::new(&heap, Targets::all(Vec::new()), |_| false, deadline);
    roots::walk_from_all(&mut walk, &modules)?;
    unreached::walk_through(&mut walk)?;

    let (mut sites, mut targets, mut hits) =
        (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for (turn, node) in walk.nodes.iter().enumerate() {
        deadline.allows(turn).then_some(())?;
        let Some(Storage { api, device, address, size }) =
            arrays::storage(&heap, &walk.native.memory, node.object)
        else {
            continue;
        };
        let next = SiteId(u32::MAX - 1 - sites.len() as u32);
        let site = *sites.entry((api, device)).or_insert(next);
        let (class, birth) = (Class::Pool, Tick(0));
        let target = Target {
            address,
            class,
            site,
            total: site,
            is_plain_to_see: true,
            birth,
            size,
            count: 1,
        };
        targets.entry(address).or_insert(target);
        hits.push((address, turn as u32));
    }
    walk.targets = Targets::all(targets.into_values().collect());
    hits.into_iter().for_each(|(address, node)| walk.targets.meet(address, node, Way::Direct));
    let groups = sites.into_iter().map(|(group, site)| (site, group)).collect();
    Some((paths::holders(&walk, &modules, true), groups))
}
