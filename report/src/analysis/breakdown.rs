//! Sets what the system says that the process uses against what was recorded.

use super::clock::Clock;
use super::facts::Facts;
use super::groups::Group;
use super::resident::Division;
use super::stacks;
use crate::judge::thresholds::{MARGIN, TEARDOWN};
use crate::model::{Breakdown, Memory, Parts, Reading, Reservation};
use crate::model::{Kind, Resource, Stack};
use crate::model::{Pool, Usage};
use gputrack_apis::habits;
use gputrack_apis::pools::KnownPool;
use gputrack_ledger::{Point, seconds};

/// Enough for a chart.
const MOST_READINGS: usize = 100;

/// Its place in a point's amounts.
const DEVICE: usize = 1;

/// A smaller fall, in bytes, is not told from the end of a step.
const LEAST_TEARDOWN: u64 = 4 << 20;

/// It also sets each pool's usage to that of the end of the work.
pub fn of(facts: &Facts, groups: &[Group], clock: &Clock, pools: &mut [Pool]) -> Breakdown {
    let (points, first) = (&clock.points[..clock.in_work], &clock.points[0]);
    let mut division = Division::since(*first);
    let read = |point: &Point| {
        let time = seconds(point.time);
        let in_pools = |resource| {
            let of_resource = pools.iter().filter(|pool| pool.resource == resource);
            unused(of_resource.filter_map(|pool| usage_at(pool, time)))
        };
        let host = division.next(point, in_pools(Resource::Pinned));
        let share = (point.place / 2) as f64 / facts.end.0.max(1) as f64;
        let calls = (share.min(1.0) * facts.calls as f64).round() as u64;
        Reading {
            time,
            calls,
            host,
            device: device(point.inside[DEVICE], in_pools(Resource::Device)),
        }
    };
    let readings: Vec<Reading> = points.iter().map(read).collect();
    // A program may tidy up before it exits.
    let end = points[points.len() - 1].place;
    let late = points.partition_point(|point| point.place < end - end / TEARDOWN).saturating_sub(1);
    let (late, points) = (&readings[late..], &points[late..]);
    let on_host = late[highest(late, |reading| reading.host)];
    let grown = |is_wanted: &dyn Fn(&Group) -> bool| {
        let on_device = groups.iter().filter(|it| it.key.resource == Resource::Device);
        let sites = on_device.filter(|it| is_wanted(it)).flat_map(Group::counted);
        let growing = sites.filter(|site| site.growth().is_some());
        growing.map(|site| site.judgement.kept).fold(0, u64::saturating_add)
    };
    let [in_pools, in_calls] =
        [true, false].map(|is| grown(&|it| (it.key.kind == Kind::Pool) == is));
    let last = end_on_device(late, in_pools.max(in_calls));

    // The last point before a teardown is a little below the top, which the findings know exactly.
    let time = late[last].time;
    for pool in pools.iter_mut().filter(|pool| pool.usage.in_use.is_some()) {
        let is_its = |group: &Group| {
            KnownPool::with_blocks(&group.key.library).is_some_and(|(it, _)| it.name == pool.name)
                && group.key.device.unwrap_or(0) == pool.device.unwrap_or(0)
        };
        let on_host = (pool.resource != Resource::Device).then_some(on_host.time);
        let usages = [time].into_iter().chain(on_host).filter_map(|time| usage_at(pool, time));
        let Some(usage) = usages.max_by_key(|usage| usage.in_use) else { continue };
        let in_use = usage.in_use.unwrap_or(0).max(grown(&is_its));
        pool.usage = Usage { in_use: Some(in_use), reserved: usage.reserved.max(in_use), ..usage };
    }
    let of_device = || pools.iter().filter(|pool| pool.resource == Resource::Device);
    // What a pool had before the shim was attached is no rise.
    let before = |pool: &Pool| {
        pool.timeline.first().filter(|_| facts.ledger.description.is_attached)?.in_use
    };
    let risen = |pool: &Pool| Some(pool.usage.in_use?.saturating_sub(before(pool).unwrap_or(0)));
    let in_use = of_device().filter_map(risen).fold(0, u64::saturating_add);
    let usages = of_device().filter_map(|pool| match pool.usage.in_use {
        Some(_) => Some(pool.usage),
        None => usage_at(pool, time),
    });
    let device = device(points[last].inside[DEVICE].max(in_calls).max(in_use), unused(usages));

    let host = on_host.host;
    let room = first.limit.saturating_sub(first.resident).saturating_sub(host.rose - host.files);
    Breakdown {
        started: seconds(first.date.saturating_sub(first.time)),
        duration: clock.end,
        host: Memory {
            parts: host,
            room: (first.limit > 0).then_some(room),
            time: Some(on_host.time),
        },
        device: Memory { parts: device, room: None, time: Some(time) },
        outside_stack: largest_outside(facts, groups, host.outside),
        reservations: reservations(facts),
        timeline: thinned(readings, |reading| reading.time),
        ..Breakdown::default()
    }
}

/// What the program holds. Memory that it has freed may stay with malloc or a pool.
fn held(parts: Parts) -> u64 {
    parts.findings.saturating_add(parts.outside)
}

/// The last of the readings at which the most is both taken and held.
fn highest(readings: &[Reading], of: fn(&Reading) -> Parts) -> usize {
    let height = |&at: &usize| of(&readings[at]).rose.saturating_add(held(of(&readings[at])));
    (0..readings.len()).max_by_key(height).unwrap_or(0)
}

/// Which of the late readings is the end of the work. It is the last, unless that has fallen far
/// below what the work held all along: by half of that, or of what has `grown`.
fn end_on_device(late: &[Reading], grown: u64) -> usize {
    let (top, last) = (highest(late, |reading| reading.device), late.len() - 1);
    let has_fallen = |of: fn(Parts) -> u64| {
        let lowest = late[..=top].iter().map(|reading| of(reading.device)).min().unwrap_or(0);
        let fall = lowest.saturating_sub(of(late[last].device));
        let whole = if grown > 0 { grown.min(lowest) } else { lowest };
        fall >= LEAST_TEARDOWN && MARGIN * fall as f64 >= whole as f64
    };
    if has_fallen(held) || has_fallen(|parts| parts.rose) { top } else { last }
}

/// The stack of the heap's one site that holds half of `all`, if there is one.
fn largest_outside(facts: &Facts, groups: &[Group], all: u64) -> Option<Stack> {
    let heap = groups.iter().filter(|group| group.key.kind == Kind::Heap);
    let sites = heap.flat_map(|group| group.sites.iter().map(|site| &site.record));
    let largest = sites.max_by_key(|site| site.counters.peak);
    let largest = largest.filter(|site| site.counters.peak >= all / 2 && site.stack.taken > 0);
    stacks::of_sites(facts, largest.into_iter()).pop()
}

fn reservations(facts: &Facts) -> Vec<Reservation> {
    let read = |record: gputrack_ledger::Reservation| {
        let source = facts.sources.get(record.source.index())?;
        habits::sizes_local_memory(&source.name).then_some(())?;
        let stack = stacks::of_callers(facts, [(record.stack, None)]).pop()?;
        let api = stacks::api_frame(facts, record.source.index());
        let stack = Stack { frames: api.into_iter().chain(stack.frames).collect(), ..stack };
        Some(Reservation { bytes: record.size, stack: Some(stack), place: String::new() })
    };
    facts.ledger.reservations.iter().filter_map(read).collect()
}

/// Evenly spaced in time, with the last.
pub fn thinned<T: Copy>(all: Vec<T>, time: impl Fn(&T) -> f64) -> Vec<T> {
    let Some((first, last)) = all.first().zip(all.last()) else { return all };
    let (step, mut due) = ((time(last) - time(first)) / MOST_READINGS as f64, f64::MIN);
    let is_due = |item: &&T| (time(item) >= due).then(|| due = time(item) + step).is_some();
    all[..all.len() - 1].iter().filter(is_due).chain([last]).copied().collect()
}

fn usage_at(pool: &Pool, time: f64) -> Option<Usage> {
    pool.timeline[..pool.timeline.partition_point(|usage| usage.time <= time)].last().copied()
}

fn unused(pools: impl Iterator<Item = Usage>) -> u64 {
    let unused = pools.map(|usage| usage.reserved.saturating_sub(usage.in_use.unwrap_or(0)));
    unused.fold(0, u64::saturating_add)
}

fn device(rose: u64, in_pools: u64) -> Parts {
    let pools = in_pools.min(rose);
    Parts { rose, pools, findings: rose - pools, ..Parts::default() }
}
