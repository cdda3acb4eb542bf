//! AMD's and Intel's figures, from the kernel's fdinfo for DRM clients.
//!
//! The keys are those of <https://docs.kernel.org/gpu/drm-usage-stats.html>.

use super::reading::{Reading, Use};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// What drivers call the regions of a device's own memory.
const REGIONS: [&str; 2] = ["vram", "local"];

pub fn is_there() -> bool {
    Path::new("/dev/dri").is_dir()
}

/// Of `program` and its descendants.
pub fn read(program: u32) -> Reading {
    if !is_there() {
        return Reading::default();
    }
    let (mut reading, mut waiting, children) =
        (Reading::default(), vec![program], crate::host::Children::now());
    while let Some(pid) = waiting.pop() {
        let process = Path::new("/proc").join(pid.to_string());
        waiting.extend(children.of(pid));
        reading.processes.extend(of_process(&process).map(|used| (pid, used)));
    }
    reading
}

/// `process` is its folder in /proc.
pub fn of_process(process: &Path) -> Option<Use> {
    let is_drm =
        |entry: &fs::DirEntry| entry.path().read_link().is_ok_and(|to| to.starts_with("/dev/dri"));
    let files = fs::read_dir(process.join("fd")).ok()?.flatten().filter(is_drm);
    let infos =
        files.filter_map(|fd| fs::read_to_string(process.join("fdinfo").join(fd.file_name())).ok());
    // Descriptors that are copies of one another are one client.
    let clients: BTreeMap<_, _> = infos.filter_map(|info| client(&info)).collect();
    let mut all = None::<Use>;
    for ((device, _), used) in clients {
        all.get_or_insert_default().add(Use { used, free: free_on(&device), others: None });
    }
    all
}

/// Its device's address and its ID, and its bytes there. None where the device has no memory of its own.
fn client(info: &str) -> Option<((String, String), u64)> {
    let fields: BTreeMap<&str, &str> = info
        .lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(key, value)| (key, value.trim()))
        .collect();
    let sum = |prefix: &str| {
        let is_own = |key: &str| {
            key.strip_prefix(prefix)
                .is_some_and(|region| REGIONS.iter().any(|own| region.starts_with(own)))
        };
        fields
            .iter()
            .filter(|(key, _)| is_own(key))
            .filter_map(|(_, value)| bytes(value))
            .reduce(u64::saturating_add)
    };
    let id = ["drm-pdev", "drm-client-id"]
        .map(|key| fields.get(key).copied().unwrap_or_default().to_owned());
    Some((id.into(), sum("drm-resident-").or_else(|| sum("drm-memory-"))?))
}

fn bytes(value: &str) -> Option<u64> {
    let (number, unit) = value.split_once(' ').unwrap_or((value, ""));
    let power = ["", "KiB", "MiB", "GiB"].iter().position(|known| *known == unit)?;
    number.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

/// Only amdgpu says.
fn free_on(device: &str) -> Option<u64> {
    let read = |name| {
        let path = Path::new("/sys/bus/pci/devices").join(device).join(name);
        fs::read_to_string(path).ok()?.trim().parse::<u64>().ok()
    };
    read("mem_info_vram_total")?.checked_sub(read("mem_info_vram_used")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_client_counts_once_and_only_for_the_devices_own_memory() {
        let process = tempfile::tempdir().unwrap();
        ["fd", "fdinfo"].iter().for_each(|name| fs::create_dir(process.path().join(name)).unwrap());
        let add = |fd: &str, target: &str, info: &str| {
            std::os::unix::fs::symlink(target, process.path().join("fd").join(fd)).unwrap();
            fs::write(process.path().join("fdinfo").join(fd), info).unwrap();
        };
        let integrated = "drm-client-id:\t1\ndrm-resident-system0:\t64 MiB\n";
        add("3", "/dev/dri/renderD130", integrated);
        assert_eq!(of_process(process.path()), None);

        let amd = "drm-pdev:\tffff:08:00.0\ndrm-client-id:\t217\ndrm-memory-vram:\t2068 KiB\ndrm-memory-gtt:\t8192 KiB\n";
        let intel = "drm-client-id:\t3\ndrm-total-vram0:\t9 MiB\ndrm-resident-vram0:\t5 MiB\ndrm-resident-vram1:\t512\n";
        add("4", "/dev/dri/renderD128", amd);
        add("5", "/dev/dri/renderD128", amd);
        add("6", "/dev/dri/renderD129", intel);
        add("7", "/dev/null", "drm-client-id:\t9\ndrm-memory-vram:\t1 MiB\n");
        assert_eq!(
            of_process(process.path()),
            Some(Use { used: (2068 << 10) + (5 << 20) + 512, free: None, others: None })
        );
    }
}
