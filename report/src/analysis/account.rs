//! Sets what the system says that the process uses against what was recorded.

use super::clock::Clock;
use super::resident::Division;
use crate::judge::thresholds::TEARDOWN;
use crate::model::Resource;
use crate::model::account::{Account, Memory, Reading, Rise};
use crate::model::pools::Pool;
use gputrack_ledger::{Point, seconds};

/// Enough for a chart.
const MOST_READINGS: usize = 100;

/// Its place in a point's amounts.
const DEVICE: usize = 1;

pub fn of(clock: &Clock, pools: &[Pool]) -> Account {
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
    let highest = |of: fn(&Reading) -> Rise| {
        readings[late..].iter().map(of).max_by_key(|rise| rise.rose).unwrap_or_default()
    };
    let (host, device) = (highest(|reading| reading.host), highest(|reading| reading.device));
    let room = first.limit.saturating_sub(first.resident).saturating_sub(host.rose - host.files);
    Account {
        started: seconds(first.date.saturating_sub(first.time)),
        duration: clock.end,
        host: Memory { rise: host, room: (first.limit > 0).then_some(room) },
        device: Memory { rise: device, room: None },
        timeline: thinned(readings, |reading| reading.time),
        ..Account::default()
    }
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

fn device(point: &Point, in_pools: u64) -> Rise {
    let (rose, pools) = (point.inside[DEVICE], in_pools.min(point.inside[DEVICE]));
    Rise { rose, pools, findings: rose - pools, ..Rise::default() }
}
