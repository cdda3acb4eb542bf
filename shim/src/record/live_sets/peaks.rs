//! Keeps each device's highest use, and copies the sites whenever that has risen by 1 %, as massif does.
//!
//! Devices are numbered as in a site. Memory whose device is not known counts for the first that is.

use super::{change, take};
use crate::record::{ledger, timeline};
use crate::sys::{Lock, PerProcess, on_side_stack};
use gputrack_ledger::{LiveSet, Site};
use gputrack_report::Resource;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

const DEVICES: usize = timeline::MAX_DEVICES + 1;
const LEAST_RISE: u64 = 64 << 10;
/// A lower peak of host memory is in no report.
const LEAST_ON_HOST: u64 = 16 << 20;

#[derive(bytemuck::Zeroable)]
pub struct Peaks {
    first_device: AtomicU32,
    devices: [Device; DEVICES],
    host: Peak,
}

#[derive(bytemuck::Zeroable)]
struct Device {
    in_calls: AtomicU64,
    in_blocks: AtomicU64,
    /// From then on, only the pool's hook looks for records: a new segment is in no reserve until that runs.
    has_pool: AtomicBool,
    peak: Peak,
}

#[derive(bytemuck::Zeroable)]
struct Peak {
    most: AtomicU64,
    copy: Lock<Copy>,
}

#[derive(Default)]
struct Copy {
    record: Option<usize>,
    due_at: u64,
}

pub static PEAKS: PerProcess<Peaks> = PerProcess::new();

fn levels(device: u32) -> &'static Device {
    &PEAKS.devices[device as usize % DEVICES]
}

pub(super) fn device_of(of_site: u32) -> u32 {
    if of_site == 0 { PEAKS.first_device.load(Relaxed) } else { of_site }
}

pub(super) fn in_use(device: u32) -> u64 {
    let has_unknown = device != 0 && device == device_of(0);
    let unknown = if has_unknown { levels(0).in_calls.load(Relaxed) } else { 0 };
    let Device { in_calls, in_blocks, .. } = levels(device);
    let reserved = timeline::reserved(Resource::Device, device.saturating_sub(1));
    in_blocks.load(Relaxed) + (in_calls.load(Relaxed) + unknown).saturating_sub(reserved)
}

/// For a site of device memory.
#[inline]
pub fn add(site: &Site, by: i64) {
    let Device { in_calls, in_blocks, .. } = levels(site.device);
    if site.is_between_calls() { in_blocks } else { in_calls }.fetch_add(by as u64, Relaxed);
    note_device(site.device);
}

#[inline]
pub(super) fn note_device(device: u32) {
    if device != 0 && device_of(0) == 0 {
        PEAKS.first_device.store(device, Relaxed);
    }
}

/// No `SourceWriter` may be open, here and below.
#[inline]
pub fn after_call(device: Option<u32>) {
    let device = device_of(device.map_or(0, |index| index + 1));
    if !levels(device).has_pool.load(Relaxed) {
        levels(device).peak.reach(in_use(device), Resource::Device, device);
    }
}

#[inline]
pub fn after_block(index: u32) {
    let (device, Device { has_pool, peak, .. }) = (index + 1, levels(index + 1));
    if !has_pool.load(Relaxed) {
        has_pool.store(true, Relaxed);
        // What the pool had reserved so far was taken for memory in use.
        peak.most.store(0, Relaxed);
        peak.copy.lock().map(|mut copy| copy.due_at = 0).unwrap_or_default();
    }
    peak.reach(in_use(device), Resource::Device, device);
}

/// With what GPU calls keep there.
pub fn on_host(level: u64) {
    if level >= LEAST_ON_HOST {
        PEAKS.host.reach(level, Resource::Host, 0);
    }
}

impl Peak {
    #[inline(always)]
    fn reach(&self, level: u64, resource: Resource, device: u32) {
        if level > self.most.load(Relaxed) {
            self.record(level, resource, device);
        }
    }

    #[inline(never)]
    fn record(&self, level: u64, resource: Resource, device: u32) -> Option<()> {
        let mut copy = self.copy.lock().filter(|_| level > self.most.fetch_max(level, Relaxed))?;
        if level < copy.due_at {
            return change(copy.record?, |live: &mut LiveSet| live.in_use = level);
        }
        copy.due_at = level + (level / 100).max(LEAST_RISE);
        on_side_stack(|| copy.renew(level, resource, device))?
    }
}

impl Copy {
    /// It needs more stack than a program's thread may have.
    #[inline(never)]
    fn renew(&mut self, in_use: u64, resource: Resource, device: u32) -> Option<()> {
        let live = LiveSet { in_use, ..take(resource, device, &Default::default())? };
        match self.record {
            Some(index) => change(index, |record| *record = live),
            None => ledger::push(&[live]).map(|index| self.record = Some(index)),
        }
    }
}
