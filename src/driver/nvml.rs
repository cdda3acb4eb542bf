//! NVIDIA's figures, which are those of nvidia-smi.

use super::reading::Reading;
use nvml_wrapper::Nvml;
use nvml_wrapper::enums::device::UsedGpuMemory;
use std::collections::BTreeMap;

pub struct Devices(Nvml);

impl Devices {
    /// None without NVIDIA's driver.
    pub fn open() -> Option<Self> {
        Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init().ok().map(Self)
    }

    pub fn read(&self) -> Reading {
        let mut reading = Reading::default();
        let indices = 0..self.0.device_count().unwrap_or(0);
        for device in indices.filter_map(|index| self.0.device_by_index(index).ok()) {
            let memory = device.memory_info().ok();
            let free = memory.as_ref().map(|memory| memory.free);
            if let Some(memory) = memory {
                reading.whole.get_or_insert_default().add(memory.used, free);
            }
            // A process that both computes and draws is in each list, with all of its memory.
            let lists = [device.running_compute_processes(), device.running_graphics_processes()];
            let used = lists.into_iter().flatten().flatten().filter_map(|process| {
                let UsedGpuMemory::Used(bytes) = process.used_gpu_memory else { return None };
                Some((process.pid, bytes))
            });
            for (pid, bytes) in used.collect::<BTreeMap<_, _>>() {
                reading.processes.entry(pid).or_default().add(bytes, free);
            }
        }
        reading
    }
}
