//! The GPUs, their driver and the operating system.

use super::{field, list, name_of, read};
use crate::model::{Platform, Process};
use std::path::Path;

/// Reads the machine's description. The caller fills in `glibc` and `allocator`.
pub fn machine(process: &Process) -> Platform {
    machine_under(Path::new("/"), process)
}

pub(super) fn machine_under(root: &Path, process: &Process) -> Platform {
    let release = read(root.join("etc/os-release")).unwrap_or_default();
    Platform {
        gpus: gpus(root),
        driver: driver(root),
        opencl_icds: opencl_icds(root, process),
        os: field(&release, "PRETTY_NAME=").map(|name| name.trim_matches('"').to_owned()),
        kernel: read(root.join("proc/sys/kernel/osrelease")),
        arch: Some(std::env::consts::ARCH.to_owned()),
        ..Platform::default()
    }
}

/// Each model once.
fn gpus(root: &Path) -> Vec<String> {
    let nvidia = list(root.join("proc/driver/nvidia/gpus"))
        .into_iter()
        .filter_map(|gpu| field(&read(gpu.join("information"))?, "Model:").map(str::to_owned));
    let nodes = list(root.join("sys/class/drm"));
    let others =
        nodes.iter().filter(|node| name_of(node).starts_with("renderD")).filter_map(|node| {
            let fact = |name| read(node.join("device").join(name)).filter(|fact| !fact.is_empty());
            let vendor = match &*fact("vendor")? {
                "0x1002" => "AMD",
                "0x8086" => "Intel",
                _ => return None,
            };
            fact("product_name").or_else(|| Some(format!("{vendor} GPU {}", fact("device")?)))
        });
    let mut models: Vec<String> = nvidia.chain(others).collect();
    models.sort();
    models.dedup();
    models
}

fn driver(root: &Path) -> Option<String> {
    // The open and the proprietary module word the line differently.
    let from_banner = || {
        let banner = read(root.join("proc/driver/nvidia/version"))?;
        let mut words = field(&banner, "NVRM version:")?.split_whitespace();
        words.find(|word| super::versions::is_release(word)).map(str::to_owned)
    };
    read(root.join("sys/module/nvidia/version"))
        .or_else(from_banner)
        .or_else(|| read(root.join("sys/module/amdgpu/version")))
}

/// The drivers that the OpenCL loader is told to open.
fn opencl_icds(root: &Path, process: &Process) -> Vec<String> {
    let variable = |name| process.environment.get(name).filter(|value| !value.is_empty());
    let from_start = |path| Path::new(&process.directory).join(path);
    let vendors =
        variable("OPENCL_VENDOR_PATH").map_or(root.join("etc/OpenCL/vendors"), from_start);
    let registered = |folder: &Path| {
        list(folder)
            .iter()
            .filter(|file| name_of(file).ends_with(".icd"))
            .filter_map(read)
            .collect()
    };
    let mut icds: Vec<String> = match variable("OCL_ICD_VENDORS") {
        None => registered(&vendors),
        Some(folder) if from_start(folder).is_dir() => registered(&from_start(folder)),
        Some(file) if file.ends_with(".icd") => {
            read(vendors.join(file)).or_else(|| read(from_start(file))).into_iter().collect()
        }
        Some(library) => vec![library.clone()],
    };
    icds.extend(
        variable("OCL_ICD_FILENAMES").iter().flat_map(|list| list.split(':')).map(Into::into),
    );
    icds
}
