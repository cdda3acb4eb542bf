//! Objects that the work went on using are not lost, though `main` has returned and nothing points to them.
//!
//! Only a sample of the calls' arguments is known. So the objects that it names stand for those that
//! their site made along with them.

use super::lost_objects::Objects;
use gputrack_ledger::{SiteId, Tick};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// Fewer stand for no others: a stack keeps stale copies of the last few that were forgotten.
const SEVERAL: usize = 4;
/// The births of those that were named are this many times as close as the furthest that they
/// stand for. A random sample misses a wider stretch at one end once in 3,000 times.
const GAPS: u64 = 8;

/// Their places in `objects`. `arguments` are inverted.
pub fn find(objects: &Objects, arguments: &[(usize, Tick)], end: Tick) -> Vec<usize> {
    let mut named: Vec<usize> = (arguments.iter())
        .flat_map(|&(word, seen)| {
            let is_late = move |&object: &usize| {
                objects.origin(object).is_some_and(|(_, birth)| is_lasting_use(birth, seen, end))
            };
            objects.named_by(!word).filter(is_late)
        })
        .collect();
    named.sort_unstable();
    named.dedup();
    let mut births: BTreeMap<SiteId, Vec<Tick>> = BTreeMap::new();
    for (site, birth) in named.iter().filter_map(|&object| objects.origin(object)) {
        births.entry(site).or_default().push(birth);
    }
    let stretches: BTreeMap<_, _> =
        births.iter().filter_map(|(site, births)| Some((site, stretch(births)?))).collect();
    let is_among_them = |(site, birth): (SiteId, Tick)| {
        stretches.get(&site).is_some_and(|stretch| stretch.contains(&birth.0))
    };
    named.extend(objects.all().filter(|&object| objects.origin(object).is_some_and(is_among_them)));
    named
}

/// In the second half of the run, and a quarter of it after the birth. A leaked object is used
/// too, but only in its own step.
fn is_lasting_use(birth: Tick, seen: Tick, end: Tick) -> bool {
    seen.0 >= end.0 / 2 && seen.since(birth) > end.0 / 4
}

/// The births that these stand for.
fn stretch(births: &[Tick]) -> Option<RangeInclusive<u64>> {
    let (first, last) = (births.iter().min()?.0, births.iter().max()?.0);
    (births.len() >= SEVERAL).then(|| {
        let margin = GAPS * (last - first) / (births.len() as u64 - 1);
        first.saturating_sub(margin)..=last + margin
    })
}
