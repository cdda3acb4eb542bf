//! Each process's and each device's memory, side by side.

use super::{Finding, Kind, OutOfMemory, Report, Resource};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeSet;

/// What a merged report keeps of one process, whether or not it has a rank.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rank {
    pub process: usize,
    /// In seconds since 1970, by its host's clock.
    pub started: f64,
    pub host: Footprint,
    pub devices: Vec<Footprint>,
}

/// Of the host's memory or of one device's, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Footprint {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<u32>,
    /// From the first GPU call to the end of the work.
    pub rose: u64,
    /// The host's highest rise, or the most that was in use on the device.
    pub peak: u64,
    /// What its growing findings add up to.
    pub grew: u64,
}

impl Report {
    /// In the order of `processes`. A report of one process has its own figures to make them from.
    pub fn ranks(&self) -> Cow<'_, [Rank]> {
        if self.processes.len() == 1 {
            Cow::from_iter(self.own_rank())
        } else {
            (&self.ranks).into()
        }
    }

    fn own_rank(&self) -> Option<Rank> {
        let breakdown = self.breakdown.as_ref()?;
        // What GPU libraries map is mostly the address space of their device memory.
        let on_host = self.findings.iter().filter(|it| match it.key.resource {
            Resource::Mapped => it.key.kind == Kind::Heap,
            resource => resource.is_bytes() && resource != Resource::Device,
        });
        let rose = breakdown.host.parts.rose;
        let peak = breakdown.timeline.iter().map(|reading| reading.host.rose).fold(rose, u64::max);

        let on_devices = || self.findings.iter().filter(|it| it.key.resource == Resource::Device);
        let known =
            on_devices().map(|it| it.key.device).chain(self.device_peaks().map(|it| it.device));
        let known = BTreeSet::from_iter(known.flatten());
        // What came before the first known device counts for that one.
        let first = known.first().copied();
        let footprint = |device: Option<u32>| {
            let is_its = |other: Option<u32>| other.or(first) == device;
            let findings = || on_devices().filter(|it| is_its(it.key.device));
            let pools =
                self.pools.iter().filter(|it| it.resource == Resource::Device && is_its(it.device));
            let in_calls =
                sum(findings().filter(|it| it.key.kind != Kind::Pool).map(Finding::kept));
            let peaks = self.device_peaks().filter(|it| is_its(it.device));
            Footprint {
                device,
                // The driver's part is known only for all devices together.
                rose: match known.len() {
                    ..=1 => breakdown.device.parts.rose,
                    _ => in_calls.max(sum(pools.map(|pool| pool.usage.reserved))),
                },
                peak: peaks.map(|peak| peak.bytes).max().unwrap_or(0),
                grew: growth(findings()),
            }
        };
        let devices = [first].into_iter().chain(known.iter().skip(1).copied().map(Some));
        Some(Rank {
            process: 0,
            started: breakdown.started,
            host: Footprint { device: None, rose, peak, grew: growth(on_host) },
            devices: devices.map(footprint).filter(|it| it.rose.max(it.peak) > 0).collect(),
        })
    }

    /// When a failure was, in seconds since 1970. Processes start at different times.
    pub fn date_of(&self, failure: &OutOfMemory) -> Option<f64> {
        let place = self.ranks.binary_search_by_key(&failure.memory.process?, |rank| rank.process);
        Some(self.ranks[place.ok()?].started + failure.memory.at)
    }
}

fn growth<'a>(findings: impl Iterator<Item = &'a Finding>) -> u64 {
    sum(findings.filter(|it| !it.is_reserve()).map(|it| it.kept().saturating_sub(it.one_time)))
}

fn sum(amounts: impl Iterator<Item = u64>) -> u64 {
    amounts.fold(0, u64::saturating_add)
}
