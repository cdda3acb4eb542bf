//! Recognises a known cache: by the library that fills it, and only while it is within its bound.

use super::facts::Facts;
use super::groups::Group;
use super::site_verdict::closed;
use crate::model::callers::is_runtime_file;
use crate::model::names::file_name;
use crate::model::{FindingKey, Kind, Resource};
use gputrack_apis::caches::{Cache, Capacity};
use gputrack_ledger::{MAX_SHARDS, Site};

/// The cache that a group's growth or doubt is in.
pub fn of_group(facts: &Facts, group: &Group) -> Option<&'static Cache> {
    group.suspects().find_map(|site| cache_of(facts, &group.key, &site.record))
}

pub fn cache_of(facts: &Facts, key: &FindingKey, site: &Site) -> Option<&'static Cache> {
    let cache = filled_at(facts, key, site)?;
    let entries = |site: &Site| {
        let counters = closed(facts, site).0;
        if key.resource == Resource::Handle { counters.peak } else { counters.new_peaks.into() }
    };
    // The API's other callers are no part of it.
    let own_entries = || {
        let sites = (0..).zip(facts.ledger.sites.iter());
        let own = sites.filter(|(id, other)| {
            other.total == site.total
                && other.total.0 != *id
                && filled_at(facts, key, other) == Some(cache)
        });
        own.fold(0, |sum, (_, site)| entries(&site).saturating_add(sum))
    };
    let (total, most) = (facts.ledger.sites.get(site.total.index())?, capacity(facts, cache));
    (entries(&total) <= most || (entries(site) <= most && own_entries() <= most)).then_some(cache)
}

fn filled_at(facts: &Facts, key: &FindingKey, site: &Site) -> Option<&'static Cache> {
    let file = |frame| facts.path_of(frame);
    let [first, second, caller] = site.frames;
    let inner = facts.ledger.frames.range(site.stack.first as usize, site.stack.inner.into());
    let mut below = [first, second].into_iter().chain(inner).filter_map(file);
    let allocator = below.find(|path| !is_runtime_file(file_name(path)));
    Cache::find(&key.api, key.resource, file(caller), allocator)
}

/// With room for the entry that is made before another is evicted.
fn capacity(facts: &Facts, cache: &Cache) -> u64 {
    let devices = || facts.ledger.sites.iter().map(|site| u64::from(site.device)).fold(1, u64::max);
    match cache.capacity {
        Capacity::Unbounded => u64::MAX,
        Capacity::Fixed(entries, variable) => {
            let set = facts.ledger.description.process.environment.get(variable);
            set.and_then(|value| value.parse().ok()).unwrap_or(entries).saturating_add(1)
        }
        Capacity::PerDevice(entries) => (entries + 1) * devices(),
        Capacity::PerThreadAndDevice(entries) => {
            threads(facts).saturating_mul((entries + 1) * devices())
        }
        Capacity::PerCall(entries, family) => (facts.sources.iter())
            .filter(|source| source.kind == Kind::Call && source.family == family)
            .fold(0, |sum, source| source.calls.saturating_mul(entries).saturating_add(sum)),
    }
}

/// The most that made GPU calls at once. Beyond the last shard, only the process's count can tell.
fn threads(facts: &Facts) -> u64 {
    let callers = facts.ledger.shards.iter().filter(|shard| shard.total > 0).count() as u64;
    let counts = facts.ledger.samples.iter().map(|sample| sample.threads);
    counts.filter(|_| facts.ledger.shards.get(MAX_SHARDS - 1).is_some()).fold(callers, u64::max)
}
