//! The breakdown and the pools, in words.

use super::live_sets;
use crate::model::{
    Breakdown, Finding, Meter, Parts, Pool, Report, Reservation, Resource, Timing, Usage, Verdict,
};
use crate::numbers::{duration, size};
use gputrack_ledger::Recorded;
use std::cmp::Reverse;

/// A smaller rise is within what resident memory drifts by.
pub(super) const LEAST_RISE: u64 = 4 << 20;
/// A part below this share of the rise is left to the JSON.
const LEAST_PART: u64 = 50;
const POOLS_SHOWN: usize = 3;

/// For a name that `divided` gives.
pub fn part_name(breakdown: &Breakdown, part: &str, is_device: bool) -> &'static str {
    match part {
        "growth" => "of growth",
        "inconclusive" => "inconclusive",
        "findings" => "kept once",
        "unrecorded" => "kept once or made in standby",
        "pools" => "reserved by pools",
        "outside" => "outside GPU calls",
        "driver" if is_device && breakdown.device_source == Some(Meter::NvmlWholeDevice) => {
            "held by the driver or other processes"
        }
        "driver" => "held by the driver",
        "files" => "in mapped files",
        "gputrack" => "in gputrack",
        _ => "unexplained",
    }
}

/// The parts of a rise by their names in the JSON, after `growth` and `inconclusive`, which are taken
/// out of `findings` and `outside`. At an earlier `time`, growth is taken to have come evenly.
pub fn divided(
    report: &Report,
    rise: &Parts,
    is_device: bool,
    time: f64,
) -> Vec<(&'static str, u64)> {
    let process = report.breakdown.as_ref().and_then(|breakdown| breakdown.process);
    let is_here = |it: &&Finding| {
        let resource = it.key.resource;
        let is_on_host =
            matches!(resource, Resource::Host | Resource::Pinned) || it.key.is_own_heap();
        (it.process == process || process.is_some_and(|index| it.seen_in.contains(&index)))
            && if is_device { resource == Resource::Device } else { is_on_host }
            && !(it.key.in_workers || it.is_reserve())
            && (it.pool().is_none() || resource == Resource::Host)
    };
    let mut rest = *rise;
    let [growth, inconclusive] = [Verdict::Growing, Verdict::Inconclusive].map(|verdict| {
        let findings = report.findings.iter().filter(|it| it.verdict == verdict).filter(is_here);
        let take = |finding: &Finding| {
            let share = match finding.timing {
                Timing { since: Some(since), last_rose: Some(last), .. } if time < last => {
                    ((time - since) / (last - since)).max(0.0)
                }
                _ => 1.0,
            };
            let part =
                if finding.key.is_own_heap() { &mut rest.outside } else { &mut rest.findings };
            let taken = ((finding.total() as f64 * share) as u64).min(*part);
            *part -= taken;
            taken
        };
        findings.map(take).fold(0, u64::saturating_add)
    });
    // What was made in standby has no finding, and may be more of the growth.
    let has_standby = report.processes.iter().any(|process| process.standby.is_some());
    let rest = rest.named().map(|part| match part {
        ("findings", bytes) if has_standby => ("unrecorded", bytes),
        part => part,
    });
    [("growth", growth), ("inconclusive", inconclusive)].into_iter().chain(rest).collect()
}

fn parts(report: &Report, breakdown: &Breakdown, rise: &Parts, is_device: bool) -> String {
    let mut parts = divided(report, rise, is_device, f64::MAX);
    parts.retain(|&(_, bytes)| bytes > 0 && bytes >= rise.rose / LEAST_PART);
    parts.sort_by_key(|&(part, bytes)| (part == "unexplained", Reverse(bytes)));
    let words =
        |(part, bytes)| format!("{} {}", size(bytes), part_name(breakdown, part, is_device));
    parts.into_iter().map(words).collect::<Vec<_>>().join(", ")
}

/// How much of the run was recorded in full, for processes in standby.
pub fn standby_line(report: &Report) -> Option<String> {
    let all = Vec::from_iter(report.processes.iter().filter_map(|it| it.standby.as_ref()));
    let seconds =
        |of: fn(&Recorded) -> f64| all.iter().copied().map(of).sum::<f64>() / all.len() as f64;
    let stretches = all.iter().map(|it| it.stretches.len()).max()?;
    Some(format!(
        "recorded {} of {} in full, in {}; findings count only the calls and the memory of that time",
        duration(seconds(|it| it.between(0.0, it.until))),
        duration(seconds(|it| it.until)),
        crate::numbers::count(stretches, "stretch"),
    ))
}

pub fn pool_line(pool: &Pool) -> String {
    let device = pool.device.map(|device| format!(" on device {device}")).unwrap_or_default();
    let Usage { reserved, rounding, for_graphs, .. } = pool.usage;
    let part = |bytes, words| match bytes {
        LEAST_RISE.. => format!(" ({} {words})", size(bytes)),
        _ => String::new(),
    };
    let private = part(for_graphs, "by graphs' private pools");
    let inside = match pool.usage.in_use {
        Some(in_use) => format!(
            ", {} in use{}",
            size(in_use),
            part(rounding, "from rounding up to powers of two")
        ),
        None => "; what the program holds in it is not seen".to_owned(),
    };
    format!("{}{device}: {} reserved{private}{inside}", pool.name, size(reserved))
}

/// Each with its label, which is empty where it continues the line before.
pub fn breakdown_lines(report: &Report) -> Vec<(&'static str, String)> {
    lines(report, |_| true)
}

/// Without the pools whose memory is in use, or mostly so.
pub(super) fn brief_lines(report: &Report) -> Vec<(&'static str, String)> {
    lines(report, |usage| {
        let useful = usage.in_use.unwrap_or(0).saturating_sub(usage.rounding);
        usage.reserved.saturating_sub(useful).max(usage.for_graphs) > usage.reserved / 3
    })
}

fn lines(report: &Report, is_shown: fn(&Usage) -> bool) -> Vec<(&'static str, String)> {
    let Some(breakdown) = &report.breakdown else { return Vec::new() };
    let process = breakdown.process.and_then(|index| report.processes.get(index));
    let whose = process.map(|process| format!(" in {}", process.name())).unwrap_or_default();
    let (mut lines, host, device) = (Vec::new(), &breakdown.host.parts, &breakdown.device.parts);
    lines.extend(standby_line(report).map(|line| ("standby", line)));
    if host.rose >= LEAST_RISE {
        let (rose, took) = (size(host.rose), duration(breakdown.duration));
        lines.push((
            "host",
            format!("rose {rose} in {took}{whose}: {}", parts(report, breakdown, host, false)),
        ));
        let is_large =
            host.outside > host.rose / 2 && !report.growing().any(|it| it.key.is_own_heap());
        let place = breakdown.outside_place.as_ref().filter(|_| is_large);
        lines.extend(
            place.map(|place| ("", format!("most of that outside GPU calls is from {place}"))),
        );
    }
    if let Some(private) = breakdown.workers.filter(|&private| private >= LEAST_RISE) {
        lines.push(("workers", format!("{} of private memory in forked workers", size(private))));
    }
    if device.rose >= LEAST_RISE {
        let scope = match breakdown.device_source {
            None => ", not counting the driver's own",
            Some(Meter::NvmlWholeDevice) => " on the whole device",
            Some(_) => "",
        };
        let rose = size(device.rose);
        lines.push((
            "device",
            format!("rose {rose}{whose}{scope}: {}", parts(report, breakdown, device, true)),
        ));
    }
    lines.extend(breakdown.local_memory().map(|Reservation { bytes, place, .. }| {
        let taken = size(device.driver.min(*bytes));
        let advice = "It sets a kernel's stack and local arrays aside for every thread that the \
                      device can run, so make those smaller.";
        ("driver", format!("took about {taken} of the device in {place}. {advice}"))
    }));
    let pools = report
        .pools
        .iter()
        .filter(|pool| pool.process == breakdown.process && pool.usage.reserved >= LEAST_RISE);
    lines.extend(
        pools
            .filter(|pool| is_shown(&pool.usage))
            .take(POOLS_SHOWN)
            .map(|pool| ("pool", pool_line(pool))),
    );
    let peak = live_sets::peaks_shown(report).next();
    lines.extend(peak.map(|peak| ("peak", live_sets::peak_line(report, peak))));
    lines
}
