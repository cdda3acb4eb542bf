//! What is searched for, and which object each was found under.

use gputrack_ledger::{Hold, SiteId, Tick};
use rustc_hash::{FxHashMap, FxHashSet};

/// Of more than this, an even sample is searched for.
const MOST_TARGETS: usize = 50_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Pool,
    Heap,
    /// A handle, or memory straight from a GPU API. An integer can hold one.
    Object,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub address: usize,
    pub class: Class,
    pub site: SiteId,
    pub total: SiteId,
    /// Whether it is of a pool whose arrays have a known layout, so that none can be missed.
    pub is_plain_to_see: bool,
    pub birth: Tick,
    /// What its site counts it for, in bytes or as 1.
    pub size: u64,
    /// How many it stands for.
    pub count: u64,
}

#[derive(Clone, Copy)]
pub struct Hit {
    /// The object's place in the walk.
    pub node: u32,
    pub way: Way,
    /// How many objects were seen to hold it.
    pub sharers: u32,
}

/// How an object leads to a target.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Way {
    Direct,
    /// It is an integer with that value, which any other holder goes before.
    Number,
    Gradient,
    Graph,
}

impl Way {
    pub fn hold(self) -> Hold {
        if self == Self::Graph { Hold::Graph } else { Hold::Reference }
    }
}

pub struct Targets {
    pub list: Vec<Target>,
    /// By address, which a handle and its bytes share.
    hits: FxHashMap<usize, (Class, Option<Hit>)>,
    has: [bool; 3],
    /// The pools' other blocks.
    others: FxHashSet<usize>,
    /// For each site, the first birth after the oldest third of its targets.
    start_ups: FxHashMap<SiteId, Tick>,
}

impl Targets {
    pub fn new(mut list: Vec<Target>, others: FxHashSet<usize>) -> Self {
        list.sort_unstable_by_key(|target| (target.site, target.birth));
        let of_sites = list.chunk_by(|one, other| one.site == other.site);
        let start_ups = of_sites.map(|all| (all[0].site, all[all.len() / 3].birth)).collect();
        let stride = list.len().div_ceil(MOST_TARGETS).max(1);
        if stride > 1 {
            let weighted = |it: Target| Target { count: it.count * stride as u64, ..it };
            list = list.into_iter().step_by(stride).map(weighted).collect();
        }
        Self { others, start_ups, ..Self::all(list) }
    }

    /// None is left out, or taken for part of a start-up.
    pub fn all(list: Vec<Target>) -> Self {
        let classes = [Class::Pool, Class::Heap, Class::Object];
        Self {
            has: classes.map(|class| list.iter().any(|target| target.class == class)),
            hits: list.iter().map(|target| (target.address, (target.class, None))).collect(),
            list,
            others: FxHashSet::default(),
            start_ups: FxHashMap::default(),
        }
    }

    /// Whether it is sure to be no part of a start-up, such as a workspace that its line made once.
    pub fn is_late(&self, target: &Target) -> bool {
        self.start_ups.get(&target.site).is_none_or(|&first| target.birth >= first)
    }

    pub fn has(&self, class: Class) -> bool {
        self.has[class as usize]
    }

    #[inline]
    pub fn is(&self, address: usize, class: Class) -> bool {
        self.hits.get(&address).is_some_and(|entry| entry.0 == class)
    }

    #[inline]
    pub fn is_missing(&self, address: usize) -> bool {
        let entry = self.hits.get(&address);
        entry.is_some_and(|entry| entry.1.is_none_or(|hit| hit.way == Way::Number))
    }

    pub fn is_like_one(&self, address: usize) -> bool {
        self.is_missing(address) || self.others.contains(&address)
    }

    /// The first object that leads to a target is its holder.
    #[inline]
    pub fn meet(&mut self, address: usize, node: u32, way: Way) {
        match self.hits.get_mut(&address) {
            Some((_, Some(hit))) if hit.way != Way::Number || way == Way::Number => {
                hit.sharers += u32::from(hit.node != node)
            }
            Some((_, hit)) => *hit = Some(Hit { node, way, sharers: 1 }),
            None => {}
        }
    }

    pub fn hit(&self, target: &Target) -> Option<Hit> {
        self.hits.get(&target.address)?.1
    }

    /// For each finding, whether so many quarters of its late targets are found.
    pub fn have(&self, quarters: u8) -> FxHashMap<SiteId, bool> {
        let mut surplus = FxHashMap::<SiteId, i128>::default();
        for target in &self.list {
            let weight = 4 * i128::from(self.hit(target).is_some()) - i128::from(quarters);
            let size = if self.is_late(target) { target.size } else { 0 };
            *surplus.entry(target.total).or_default() += weight * i128::from(size);
        }
        surplus.into_iter().map(|(total, surplus)| (total, surplus >= 0)).collect()
    }

    /// Some blocks are always in use by the work itself. With no targets, the search is for everything.
    pub fn are_mostly_found(&self) -> bool {
        !self.list.is_empty() && self.have(3).into_values().all(|is_found| is_found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_of_which_only_an_early_target_is_sampled_has_an_answer() {
        let target = |site, birth| Target {
            address: birth as usize,
            class: Class::Heap,
            site: SiteId(site),
            total: SiteId(site),
            is_plain_to_see: false,
            birth: Tick(birth),
            size: 1,
            count: 1,
        };
        let few = (0..3).map(|birth| target(0, birth));
        let many = (3..3 * MOST_TARGETS as u64).map(|birth| target(1, birth));
        let have = Targets::new(few.chain(many).collect(), Default::default()).have(2);
        assert!(have.contains_key(&SiteId(0)) && !have[&SiteId(1)]);
    }
}
