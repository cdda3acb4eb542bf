//! NVIDIA's figures, which are those of nvidia-smi.

use super::reading::{Reading, Use};
use super::visible::Identity;
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::{Device, Nvml};
use std::collections::BTreeMap;

/// None without NVIDIA's driver.
pub fn open() -> Option<Nvml> {
    Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init().ok()
}

/// The cards that this process may use. One that is divided by MIG is listed as its instances.
pub fn devices(nvml: &Nvml) -> (Vec<Identity>, Vec<Device<'_>>) {
    let indices = 0..nvml.device_count().unwrap_or(0);
    let mut devices = Vec::new();
    for (index, card) in indices.filter_map(|index| nvml.device_by_index(index).ok()).enumerate() {
        let (uuid, model) = (card.uuid().unwrap_or_default(), card.name().unwrap_or_default());
        let whole = Identity { index, uuid, model, instance: None };
        let slots = 0..card.mig_device_count().unwrap_or(0);
        let instances = Vec::from_iter(slots.flat_map(|slot| card.mig_device_by_index(slot)));
        if instances.is_empty() {
            devices.push((whole.clone(), card));
        }
        let part = |it: &Device| Identity { instance: it.uuid().ok(), ..whole.clone() };
        devices.extend(instances.into_iter().map(|it| (part(&it), it)));
    }
    devices.into_iter().unzip()
}

pub fn read(devices: &[Device]) -> Reading {
    let mut reading = Reading::default();
    for (place, device) in devices.iter().enumerate() {
        let memory = device.memory_info().ok();
        let free = memory.as_ref().map(|memory| memory.free);
        let all = memory.map(|memory| memory.used);
        reading.devices.push(all.map(|used| Use { used, free, others: None }));
        // A process that both computes and draws is in each list, with all of its memory.
        let lists = [device.running_compute_processes(), device.running_graphics_processes()];
        let used = lists.into_iter().flatten().flatten().filter_map(|process| {
            let UsedGpuMemory::Used(bytes) = process.used_gpu_memory else { return None };
            Some((process.pid, bytes))
        });
        // The device's total is of another moment, and includes what the driver keeps for itself.
        let processes: BTreeMap<_, _> = used.collect();
        let listed: u64 = processes.values().sum();
        for (pid, used) in processes {
            reading.places.entry(pid).or_default().push(place);
            reading.processes.entry(pid).or_default().add(Use {
                used,
                free,
                others: Some(listed - used),
            });
        }
    }
    reading
}
