//! A job's processes and devices side by side, with the one that differs and the first that ran out of memory.

use super::breakdown::LEAST_RISE;
use crate::model::{Footprint, OutOfMemory, Rank, Report};
use crate::numbers::{count, duration, grouped, size};
use std::collections::BTreeSet;

pub const TITLES: [&str; 8] =
    ["process", "host rose", "peak", "grew", "device", "rose", "peak", "grew"];

/// One differs if it is this part of the median away from it, and so many times as far as any other.
const LEAST_DIFFERENCE: u64 = 4;
const LEAD: u64 = 2;
/// Of fewer, none is the odd one.
const FEWEST_PEERS: usize = 3;

pub struct Row {
    pub cells: [String; TITLES.len()],
    /// Whether a remark is about it.
    pub is_marked: bool,
}

#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    /// Each with its label.
    pub remarks: Vec<(&'static str, String)>,
}

/// The figures that are compared, the most telling first. Each has its words, and says if it is a device's.
type Measure = (&'static str, bool, fn(&Footprint) -> u64);
const MEASURES: [Measure; 5] = [
    ("device memory grew by", true, |it| it.grew),
    ("host memory grew by", false, |it| it.grew),
    ("peak of device memory was", true, |it| it.peak),
    ("device memory rose by", true, |it| it.rose),
    ("host memory rose by", false, |it| it.rose),
];

/// A process's place in `processes`, and one of its devices if it is that which differs.
type Who = (usize, Option<u32>);

/// Where there are more than `most_rows`, only the marked ones are shown, with the range of all.
pub fn table(report: &Report, most_rows: usize) -> Table {
    let ranks = report.ranks();
    let has_hosts = report.processes.iter().any(|it| it.host != report.processes[0].host);
    let name = |index: usize| {
        let Some(process) = report.processes.get(index) else { return "?".to_owned() };
        if has_hosts { format!("{} on {}", process.name(), process.host) } else { process.name() }
    };
    let (odd, first) = (odd_one(report, &ranks, &name), first_failure(report, &name));
    let marked = Vec::from_iter(odd.iter().chain(&first).map(|it| it.0));
    let remarks = [("differs", odd), ("first", first)].into_iter();
    let remarks = remarks.filter_map(|(label, remark)| Some((label, remark?.1))).collect();

    let footprints = || ranks.iter().flat_map(|rank| rank.devices.iter().chain([&rank.host]));
    let count: usize = ranks.iter().map(|rank| rank.devices.len().max(1)).sum();
    if count < 2 || footprints().all(|it| it.rose.max(it.peak).max(it.grew) < LEAST_RISE) {
        return Table { rows: Vec::new(), remarks };
    }
    let is_shown =
        |rank: &&Rank| count <= most_rows || marked.iter().any(|it| it.0 == rank.process);
    let mut rows = Vec::new();
    for rank in ranks.iter().filter(is_shown) {
        for place in 0..rank.devices.len().max(1) {
            let on_device = rank.devices.get(place);
            let device = on_device.and_then(|it| it.device);
            let (name, on_host) = (place == 0).then(|| (name(rank.process), &rank.host)).unzip();
            rows.push(Row {
                cells: cells(name.unwrap_or_default(), on_host, on_device),
                is_marked: [None, device]
                    .iter()
                    .any(|&device| marked.contains(&(rank.process, device))),
            });
        }
    }
    if count > most_rows {
        rows.extend(range(&ranks));
    }
    Table { rows, remarks }
}

fn cells(
    name: String,
    host: Option<&Footprint>,
    device: Option<&Footprint>,
) -> [String; TITLES.len()] {
    let sizes = |it: &Footprint| {
        [it.rose, it.peak, it.grew]
            .map(|bytes| if bytes > 0 { size(bytes) } else { "-".to_owned() })
    };
    let number = device.and_then(|it| it.device).map(|it| it.to_string()).unwrap_or_default();
    let ([a, b, c], [d, e, f]) =
        (host.map(sizes).unwrap_or_default(), device.map(sizes).unwrap_or_default());
    [name, a, b, c, number, d, e, f]
}

/// The lowest, the median and the highest of each column.
fn range(ranks: &[Rank]) -> [Row; 3] {
    let hosts = Vec::from_iter(ranks.iter().map(|rank| &rank.host));
    let devices = Vec::from_iter(ranks.iter().flat_map(|rank| &rank.devices));
    let median = format!("median of {}", grouped(ranks.len() as u64));
    [("lowest".to_owned(), 0), (median, 1), ("highest".to_owned(), 2)].map(|(name, halves)| {
        let pick = |all: &[&Footprint]| {
            let place = all.len().checked_sub(1)? * halves / 2;
            let of = |figure: fn(&Footprint) -> u64| nth(all.iter().map(|it| figure(it)), place);
            Some(Footprint {
                device: None,
                rose: of(|it| it.rose),
                peak: of(|it| it.peak),
                grew: of(|it| it.grew),
            })
        };
        Row { cells: cells(name, pick(&hosts).as_ref(), pick(&devices).as_ref()), is_marked: false }
    })
}

fn nth(amounts: impl Iterator<Item = u64>, place: usize) -> u64 {
    *Vec::from_iter(amounts).select_nth_unstable(place).1
}

/// Of one process its devices are compared. Of many, the ranks are, without their launcher.
fn odd_one(
    report: &Report,
    ranks: &[Rank],
    name: &dyn Fn(usize) -> String,
) -> Option<(Who, String)> {
    let has_rank = |it: &Rank| report.processes.get(it.process).is_some_and(|it| it.rank.is_some());
    let is_job = ranks.iter().any(has_rank);
    MEASURES.iter().find_map(|&(words, is_devices, figure)| {
        let of_rank = |rank: &Rank| match is_devices {
            true => rank.devices.iter().map(figure).fold(0, u64::saturating_add),
            false => figure(&rank.host),
        };
        let peers: Vec<(Who, u64)> = match ranks {
            [only] if is_devices => {
                only.devices.iter().map(|it| ((only.process, it.device), figure(it))).collect()
            }
            _ => ranks
                .iter()
                .filter(|it| has_rank(it) == is_job)
                .map(|it| ((it.process, None), of_rank(it)))
                .collect(),
        };
        let ((who, own), median) = outlier(&peers)?;
        let subject = who.1.map_or_else(|| name(who.0), |device| format!("device {device}"));
        let (own, median, all) = (size(own), size(median), grouped(peers.len() as u64));
        Some((who, format!("{subject}: its {words} {own}, where the median of {all} is {median}.")))
    })
}

/// With the median.
fn outlier(peers: &[(Who, u64)]) -> Option<((Who, u64), u64)> {
    let median = (peers.len() >= FEWEST_PEERS)
        .then(|| nth(peers.iter().map(|it| it.1), (peers.len() - 1) / 2))?;
    let distance = |peer: &(Who, u64)| peer.1.abs_diff(median);
    let odd = *peers.iter().max_by_key(|peer| distance(peer))?;
    let next = peers.iter().filter(|peer| peer.0 != odd.0).map(distance).max()?;
    let least = LEAST_RISE.max(median / LEAST_DIFFERENCE).max(next.saturating_mul(LEAD));
    (distance(&odd) >= least).then_some((odd, median))
}

/// A failure that a process survived counts only if none was fatal.
fn first_failure(report: &Report, name: &dyn Fn(usize) -> String) -> Option<(Who, String)> {
    let is_fatal = report.fatal_failures().next().is_some();
    let failures = || report.out_of_memory.iter().filter(|it| it.fatal == is_fatal);
    let first = failures().next().filter(|_| report.processes.len() > 1)?;
    let process = first.memory.process?;
    let others = BTreeSet::from_iter(failures().filter_map(|it| it.memory.process)).len() - 1;
    let lead = |next: &OutOfMemory| {
        Some((report.date_of(next)? - report.date_of(first)?, next.memory.process?))
    };
    let words = match failures().find(|it| it.memory.process != Some(process)) {
        None => "is the only one that ran out of memory".to_owned(),
        Some(next) => {
            let (seconds, next) = lead(next)?;
            let (all, lead) = (count(others + 1, "process"), duration(seconds));
            format!("was the first of {all} to run out of memory, {lead} before {}", name(next))
        }
    };
    Some(((process, None), format!("{} {words}.", name(process))))
}
