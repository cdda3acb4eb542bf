//! What the driver says now of processes that are running: which cards they use, and how full those are.

use super::reading::Reading;
use super::visible::{self, Identity};
use super::{drm, nvml};
use crate::host;
use gputrack_report::{Meter, Process, Report};
use nvml_wrapper::Nvml;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

/// NVIDIA's container runtime gives a container the cards that this lists.
const CONTAINERS_CARDS: &str = "NVIDIA_VISIBLE_DEVICES";

pub struct Driver(Option<Nvml>);

#[derive(Default)]
pub struct Now {
    identities: Vec<Identity>,
    reading: Reading,
}

/// The UUID of each device that a process uses, by its own number for it. None where that is not certain.
#[derive(Clone, Default)]
pub struct Cards(BTreeMap<u32, Option<String>>);

impl Driver {
    pub fn open() -> Self {
        Self(nvml::open())
    }

    pub fn now(&self) -> Now {
        let (identities, devices) = self.0.as_ref().map(nvml::devices).unwrap_or_default();
        Now { identities, reading: nvml::read(&devices) }
    }
}

impl Now {
    /// Puts the driver's part and the room that is left into the report of a running process.
    pub fn add_to(&self, report: &mut Report) -> Cards {
        let (process, indices) = (&report.processes[0], devices_of(report));
        let pid = Some(process.pid).filter(|_| process.host == host::name());
        let listed = pid.and_then(|pid| self.reading.places.get(&pid));
        let has_cuda = report.libraries.iter().any(|it| ["cuda", "cudart"].contains(&&*it.library));
        let place_of = |&index: &u32| match listed.map(Vec::as_slice) {
            Some(&[only]) if indices.len() == 1 => vec![only],
            _ if !has_cuda => Vec::new(),
            _ => {
                let mut places = self.by_variables(process, index);
                places.retain(|place| listed.is_none_or(|listed| listed.contains(place)));
                places
            }
        };
        let places = Vec::from_iter(indices.iter().map(place_of));
        let uuid = |places: &Vec<usize>| {
            let uuids = BTreeSet::from_iter(places.iter().map(|&at| &self.identities[at].uuid));
            let only = uuids.first().filter(|_| uuids.len() == 1).map(|uuid| uuid.as_str());
            let given = given_cards(process).filter(|given| has_cuda && given.len() == 1);
            only.or(given.map(|given| given[0])).map(str::to_owned)
        };
        let cards = Cards(indices.iter().copied().zip(places.iter().map(uuid)).collect());

        let of_nvml = |pid| Some((Meter::Nvml, *self.reading.processes.get(&pid)?));
        let of_drm = |pid: u32| {
            let folder = drm::is_there().then(|| Path::new("/proc").join(pid.to_string()))?;
            Some((Meter::DrmFdinfo, drm::of_process(&folder)?))
        };
        let own = pid.and_then(|pid| of_nvml(pid).or_else(|| of_drm(pid)));
        let free = |places: &Vec<usize>| match places[..] {
            [only] => self.reading.devices[only]?.free,
            _ => None,
        };
        if let Some(breakdown) = &mut report.breakdown {
            let date = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
            own.inspect(|(meter, own)| breakdown.add_driver(*meter, &[(date, own.used)]));
            breakdown.device.room =
                own.and_then(|it| it.1.free).or_else(|| places.iter().filter_map(free).min());
            report.derive();
        }
        cards
    }

    /// Where in `identities` a device may be. A container numbers only its own cards.
    fn by_variables(&self, process: &Process, index: u32) -> Vec<usize> {
        let limit = |list: Option<String>| list.filter(|list| list != "all");
        let sees_the_same = limit(process.environment.get(CONTAINERS_CARDS).cloned())
            == limit(std::env::var(CONTAINERS_CARDS).ok());
        let given = given_cards(process);
        let is_visible = |it: &Identity| match &given {
            Some(given) => given.contains(&&*it.uuid),
            None => sees_the_same && process.host == host::name(),
        };
        let (places, mut visible): (Vec<_>, Vec<_>) =
            self.identities.iter().cloned().enumerate().filter(|it| is_visible(&it.1)).unzip();
        let cards = BTreeSet::from_iter(visible.iter().map(|it| it.index));
        if given.is_some_and(|given| given.len() != cards.len()) {
            return Vec::new();
        }
        visible.iter_mut().for_each(|it| it.index = cards.range(..it.index).count());
        visible::numbered(&visible, &process.environment, index)
            .into_iter()
            .map(|at| places[at])
            .collect()
    }
}

/// The cards of the process's container, if they are named by their UUIDs.
fn given_cards(process: &Process) -> Option<Vec<&str>> {
    let list = process.environment.get(CONTAINERS_CARDS)?;
    list.split(',').map(|entry| entry.starts_with("GPU-").then_some(entry)).collect()
}

/// A program that chooses no device has the first.
fn devices_of(report: &Report) -> BTreeSet<u32> {
    let of_findings = report.findings.iter().filter_map(|finding| finding.key.device);
    let mut all =
        BTreeSet::from_iter(report.device_peaks().filter_map(|it| it.device).chain(of_findings));
    all.extend(all.is_empty().then_some(0));
    all
}

impl Cards {
    /// What has no device of its own is on the process's only one.
    pub fn uuid(&self, device: Option<u32>) -> Option<&str> {
        match device {
            Some(index) => self.0.get(&index),
            None => self.0.values().next().filter(|_| self.0.len() == 1),
        }?
        .as_deref()
    }
}
