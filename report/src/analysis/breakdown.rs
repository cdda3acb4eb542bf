//! Sets what the system says that the process uses against what was recorded.

use super::clock::Clock;
use super::facts::Facts;
use super::groups::Group;
use super::resident::Division;
use super::stacks;
use crate::judge::thresholds::TEARDOWN;
use crate::model::Pool;
use crate::model::{Breakdown, Memory, Parts, Reading};
use crate::model::{Kind, Resource, Stack};
use gputrack_ledger::{Point, seconds};

/// Enough for a chart.
const MOST_READINGS: usize = 100;

/// Its place in a point's amounts.
const DEVICE: usize = 1;

pub fn of(facts: &Facts, groups: &[Group], clock: &Clock, pools: &[Pool]) -> Breakdown {
    let (points, first) = (&clock.points[..clock.in_work], &clock.points[0]);
    let mut division = Division::since(*first);
    let read = |point: &Point| {
        let time = seconds(point.time);
        let in_pools = |resource| unused(pools, resource, time);
        let host = division.next(point, in_pools(Resource::Pinned));
        Reading { time, host, device: device(point, in_pools(Resource::Device)) }
    };
    let readings: Vec<Reading> = points.iter().map(read).collect();
    // A program may tidy up before it exits.
    let end = points[points.len() - 1].place;
    let late = points.partition_point(|point| point.place < end - end / TEARDOWN).saturating_sub(1);
    let highest = |of: fn(&Reading) -> Parts| {
        readings[late..].iter().map(of).max_by_key(|rise| rise.rose).unwrap_or_default()
    };
    let (host, device) = (highest(|reading| reading.host), highest(|reading| reading.device));
    let room = first.limit.saturating_sub(first.resident).saturating_sub(host.rose - host.files);
    Breakdown {
        started: seconds(first.date.saturating_sub(first.time)),
        duration: clock.end,
        host: Memory { parts: host, room: (first.limit > 0).then_some(room) },
        device: Memory { parts: device, room: None },
        outside_stack: largest_outside(facts, groups, host.outside),
        timeline: thinned(readings, |reading| reading.time),
        ..Breakdown::default()
    }
}

/// The stack of the heap's one site that holds half of `all`, if there is one.
fn largest_outside(facts: &Facts, groups: &[Group], all: u64) -> Option<Stack> {
    let heap = groups.iter().filter(|group| group.key.kind == Kind::Heap);
    let sites = heap.flat_map(|group| group.sites.iter().map(|site| (&group.key, &site.record)));
    let largest = sites.max_by_key(|(_, site)| site.counters.peak);
    let largest = largest.filter(|(_, site)| site.counters.peak >= all / 2 && site.stack.taken > 0);
    stacks::of_sites(facts, largest.into_iter()).pop()
}

/// Evenly spaced in time, with the last.
pub fn thinned<T: Copy>(all: Vec<T>, time: impl Fn(&T) -> f64) -> Vec<T> {
    let Some((first, last)) = all.first().zip(all.last()) else { return all };
    let (step, mut due) = ((time(last) - time(first)) / MOST_READINGS as f64, f64::MIN);
    let is_due = |item: &&T| (time(item) >= due).then(|| due = time(item) + step).is_some();
    all[..all.len() - 1].iter().filter(is_due).chain([last]).copied().collect()
}

fn unused(pools: &[Pool], resource: Resource, time: f64) -> u64 {
    let of_pool = |pool: &Pool| {
        let usage = pool.timeline.iter().take_while(|usage| usage.time <= time).last()?;
        Some(usage.reserved.saturating_sub(usage.in_use.unwrap_or(0)))
    };
    let of_resource = pools.iter().filter(|pool| pool.resource == resource);
    of_resource.filter_map(of_pool).fold(0, u64::saturating_add)
}

fn device(point: &Point, in_pools: u64) -> Parts {
    let (rose, pools) = (point.inside[DEVICE], in_pools.min(point.inside[DEVICE]));
    Parts { rose, pools, findings: rose - pools, ..Parts::default() }
}
