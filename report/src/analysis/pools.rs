//! What frameworks' pools reserve, and whose that is when it grows.

use super::clock::Clock;
use super::facts::Facts;
use super::groups::Group;
use super::member;
use crate::model::pools::{KnownPool, PYTORCH, Pool, Usage};
use crate::model::{Finding, FindingKey, Owner, Resource, Verdict};
use crate::text::numbers::size;
use gputrack_ledger::Site;
use gputrack_ledger::seconds;
use std::collections::BTreeMap;

/// With all of their points.
pub fn all(facts: &Facts, groups: &[Group], clock: &Clock) -> Vec<Pool> {
    let mut pools = as_reported(facts, clock);
    let is_seen_into = !pools.is_empty();
    pools.extend(
        by_their_calls(facts, groups, clock).filter(|pool| pool.name != PYTORCH || !is_seen_into),
    );
    pools
}

fn pool(name: &str, device: Option<u32>, resource: Resource, timeline: Vec<Usage>) -> Pool {
    let usage = timeline.last().copied().unwrap_or_default();
    Pool { name: name.to_owned(), process: None, device, resource, usage, timeline }
}

fn as_reported(facts: &Facts, clock: &Clock) -> Vec<Pool> {
    let mut devices: BTreeMap<u32, Vec<Usage>> = BTreeMap::new();
    for level in facts.ledger.pool_levels.iter() {
        if let Some(point) = clock.points[..clock.in_work].get(level.point as usize) {
            let (time, in_use) = (seconds(point.time), Some(level.in_use));
            devices.entry(level.device).or_default().push(Usage {
                time,
                in_use,
                reserved: level.reserved,
            });
        }
    }
    let of_device = |(device, timeline)| pool(PYTORCH, Some(device), Resource::Device, timeline);
    devices.into_iter().map(of_device).collect()
}

/// A pool seldom gives memory back, so its course is that of the blocks which it had in the end.
fn by_their_calls(facts: &Facts, groups: &[Group], clock: &Clock) -> impl Iterator<Item = Pool> {
    let environment = &facts.ledger.description.process.environment;
    let mut births: BTreeMap<_, Vec<(f64, u64)>> = BTreeMap::new();
    let is_memory =
        |group: &&Group| matches!(group.key.resource, Resource::Device | Resource::Pinned);
    for group in groups.iter().filter(is_memory) {
        for site in group.sites.iter().filter_map(|id| facts.ledger.sites.get(id.index())) {
            let caller = site.frames[2].module().and_then(|module| facts.files.get(module));
            let pool = caller.and_then(|file| KnownPool::at(&group.key.api, &file.path));
            if let Some(pool) = pool.filter(|pool| pool.is_on(environment)) {
                births
                    .entry((pool.name, group.key.resource))
                    .or_default()
                    .extend(kept(facts, &site, clock));
            }
        }
    }
    births.into_iter().map(|((name, resource), mut births)| {
        births.sort_by(|one, other| one.0.total_cmp(&other.0));
        let mut reserved = 0u64;
        let usage = |(time, size)| {
            reserved = reserved.saturating_add(size);
            Usage { time, in_use: None, reserved }
        };
        pool(name, None, resource, births.into_iter().map(usage).collect())
    })
}

fn kept(facts: &Facts, site: &Site, clock: &Clock) -> Vec<(f64, u64)> {
    let (counters, history) = member::closed(facts, site);
    let Some(history) = history else {
        // Its framework may have freed it all as it shut down.
        return vec![(
            clock.time_of(counters.last_birth, false),
            counters.peak.max(counters.kept()),
        )];
    };
    let cohorts = history.cohorts.all().iter();
    let sizes =
        cohorts.map(|cohort| (cohort.last, cohort.size.saturating_add(cohort.released_size)));
    sizes.map(|(birth, size)| (clock.time_of(birth, false), size)).collect()
}

/// A pool calls the API, but it is the application's growth only as far as its tensors grow too.
pub fn assign(facts: &Facts, pools: &[Pool], findings: &mut [Finding]) {
    let environment = &facts.ledger.description.process.environment;
    let tensors = findings.iter().find(|f| f.key.is_tensors() && f.verdict == Verdict::Growing);
    let mut rulings: Vec<(FindingKey, Owner, String, Option<FindingKey>)> = Vec::new();
    let is_asked_for = |it: &&Finding| it.verdict == Verdict::Growing && it.owner != Owner::Library;
    for finding in findings.iter().filter(is_asked_for) {
        let Some(KnownPool { name, .. }) =
            KnownPool::of(finding).filter(|pool| pool.is_on(environment))
        else {
            continue;
        };
        let seen = || pools.iter().filter(|pool| pool.name == *name && pool.usage.in_use.is_some());
        let sum = |of: fn(&Usage) -> u64| {
            let fullest = |pool: &Pool| pool.timeline.iter().max_by_key(|at| at.reserved).map(of);
            size(seen().filter_map(fullest).fold(0, u64::saturating_add))
        };
        let (owner, evidence, cause) = match tensors.filter(|_| *name == PYTORCH) {
            Some(tensors) if tensors.total() >= finding.total_bytes(findings) / 2 => (
                Owner::Application,
                format!("{name} took it for the tensors that are held"),
                Some(tensors.key.clone()),
            ),
            _ if seen().next().is_some() => {
                let (reserved, in_use) = (sum(|at| at.reserved), sum(|at| at.in_use.unwrap_or(0)));
                let evidence = format!(
                    "{name} grew to {reserved}, of which the program's tensors use {in_use}"
                );
                (Owner::Unknown, evidence, None)
            }
            _ => {
                let evidence =
                    format!("{name} grows, with what the program holds or with its own reserve");
                (Owner::Unknown, evidence, None)
            }
        };
        rulings.push((finding.key.clone(), owner, evidence, cause));
    }
    for (key, owner, evidence, cause) in rulings {
        for finding in
            findings.iter_mut().filter(|f| f.key == key || f.caused_by.as_ref() == Some(&key))
        {
            (finding.owner, finding.evidence) = (owner, Some(evidence.clone()));
            finding.caused_by = cause.clone().or(finding.caused_by.take());
        }
    }
}
