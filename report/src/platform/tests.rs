//! The platform, read from small made-up installs.

use super::*;
use crate::model::Process;
use gputrack_apis::Family;

struct Disk(tempfile::TempDir);

impl Disk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn put(&self, path: &str, text: &str) -> String {
        let path = self.0.path().canonicalize().unwrap().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    fn load(&self, path: &str) -> LoadedFile {
        let family = Family::of_library(&[path], &|_| false, &[]).map(|f| f.name.to_owned());
        let path = self.put(path, "");
        LoadedFile { opened_as: path.clone(), path, family, ..LoadedFile::default() }
    }

    fn wheel(&self, wheel: &str, entry: &str) -> LoadedFile {
        let record = format!("{entry},sha256=x,1\r\n");
        self.put(&format!("site-packages/{wheel}.dist-info/RECORD"), &record);
        self.load(&format!("site-packages/{entry}"))
    }

    /// The warnings for these files, with a folder on `LD_LIBRARY_PATH`.
    fn warnings(&self, files: &[LoadedFile], search: &str) -> Vec<String> {
        let process = Process {
            directory: self.0.path().display().to_string(),
            environment: [("LD_LIBRARY_PATH".to_owned(), search.to_owned())].into(),
            ..Process::default()
        };
        install_warnings(files, &libraries(files), &process)
            .into_iter()
            .map(|w| w.message)
            .collect()
    }
}

#[test]
fn versions_come_from_wheels_names_and_toolkits() {
    let disk = Disk::new();
    disk.put("cuda/version.json", r#"{"libcurand": {"version": "10.4.0.35"}}"#);
    let files = [
        disk.wheel("nvidia_cufft-12.0.0.61", "nvidia/cu13/lib/libcufft.so.12"),
        disk.wheel("nvidia_cublas-13.1.0.3", "nvidia/cu13/lib/libcublas.so.13"),
        disk.wheel("tensorrt_cu13_libs-11.4.0.106", "tensorrt_libs/libnvinfer.so.11"),
        disk.wheel("cutensor_cu13-2.8.1", "cutensor/lib/libcutensor.so.2"),
        disk.wheel("torch-2.1.0", "torch/lib/libcudnn.so.8"),
        disk.load("lib/libcuda.so.580.65.06"),
        disk.load("cuda/lib64/libcurand.so.10"),
        disk.load("lib/libnccl.so.2"),
        disk.load("lib/libc.so.6"),
    ];
    let versions: Vec<String> =
        libraries(&files).iter().map(crate::text::overview::release).collect();
    let expected = "cuFFT 12.0.0.61, cuBLAS 13.1.0.3, TensorRT 11.4.0.106, cuTENSOR 2.8.1, \
                    cuDNN from torch 2.1.0, CUDA driver 580.65.06, cuRAND 10.4.0.35, NCCL";
    assert_eq!(versions.join(", "), expected);
}

#[test]
fn a_library_that_shadows_another_toolkits_is_a_mix() {
    let disk = Disk::new();
    disk.load("new/lib64/libcudart.so.12");
    let files = [disk.load("new/lib64/libcufft.so.11"), disk.load("old/lib64/libcudart.so.12")];
    let [warning] = &disk.warnings(&files, "old/lib64")[..] else { panic!("expected one warning") };
    for part in [&files[0].path, &files[1].path, "LD_LIBRARY_PATH, which has old/lib64"] {
        assert!(warning.contains(part), "{warning}");
    }
}

#[test]
fn legitimate_mixes_are_quiet() {
    let disk = Disk::new();
    let toolkit = disk.load("cuda/lib64/libcudart.so.12");
    for other in [
        disk.wheel("nvidia_cufft_cu12-11.2.1.3", "nvidia/cufft/lib/libcufft.so.11"),
        disk.load("cuda-11/lib64/libcudart.so.11.0"),
        disk.load("compat/libcuda.so.580.65.06"),
        disk.load("cudnn/lib/libcudnn.so.9"),
        disk.load("hpc_sdk/math_libs/lib64/libcublas.so.12"),
    ] {
        assert_eq!(disk.warnings(&[toolkit.clone(), other], "cuda/lib64"), [""; 0]);
    }
}

#[test]
fn versions_that_must_agree_are_checked_among_wheels_too() {
    let disk = Disk::new();
    let runtime = disk.wheel("nvidia_cuda_runtime-12.4.127", "nvidia/rt/lib/libcudart.so.12");
    let sparse = disk.wheel("nvidia_cusparse-12.3.1", "nvidia/sparse/lib/libcusparse.so.12");
    let with = |linker| disk.warnings(&[runtime.clone(), sparse.clone(), disk.load(linker)], "a");
    assert!(with("a/libnvJitLink.so.12.1.105")[0].starts_with("nvJitLink is older"));
    assert!(with("a/libnvJitLink.so.12.6.85").is_empty());

    let blas = disk.wheel("nvidia_cublas-12.4.5.8", "nvidia/cublas/lib/libcublas.so.12");
    let warnings = disk.warnings(&[blas, disk.load("a/libcublasLt.so.12.1.3.1")], "a");
    assert!(warnings[0].starts_with("cuBLAS and cuBLASLt"));
}

#[test]
fn the_machine_is_read_from_files() {
    let disk = Disk::new();
    let banner = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  555.58  Release Build";
    disk.put("proc/driver/nvidia/version", banner);
    disk.put("proc/driver/nvidia/gpus/0/information", "Model: \t\t NVIDIA H200\nIRQ: 1");
    disk.put("proc/driver/nvidia/gpus/1/information", "Model: \t\t NVIDIA H200\nIRQ: 2");
    disk.put("etc/OpenCL/vendors/a.icd", "liba.so\n");
    disk.put("etc/OpenCL/vendors/b.icd", "libb.so\n");
    let mut process = Process::default();
    let machine = hardware::machine_under(disk.0.path(), &process);
    assert_eq!(machine.gpus, ["NVIDIA H200"]);
    assert_eq!(machine.driver.as_deref(), Some("555.58"));
    assert_eq!(machine.opencl_icds, ["liba.so", "libb.so"]);

    process.environment.insert("OCL_ICD_VENDORS".to_owned(), "b.icd".to_owned());
    assert_eq!(hardware::machine_under(disk.0.path(), &process).opencl_icds, ["libb.so"]);
}

#[test]
fn the_innermost_launcher_gives_the_rank() {
    let rank_in = |set: &[(&str, &str)]| {
        rank(|name| {
            set.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
        })
    };
    assert_eq!(rank_in(&[("SLURM_PROCID", "0"), ("RANK", "5"), ("WORLD_SIZE", "8")]), Some(5));
    assert_eq!(rank_in(&[("SLURM_PROCID", "0"), ("OMPI_COMM_WORLD_RANK", "3")]), Some(3));
    assert_eq!(rank_in(&[("RANK", "5")]), None);
}

#[test]
fn a_drivers_abi_is_not_its_release() {
    let disk = Disk::new();
    let version = |path| libraries(&[disk.load(path)]).remove(0).version;
    assert_eq!(version("usr/lib/wsl/drivers/nvdm.inf_amd64/libcuda.so.1.1"), None);
    assert_eq!(version("usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1.1"), None);
    assert_eq!(version("usr/lib/libcuda.so.580.65.06").as_deref(), Some("580.65.06"));
    assert_eq!(version("usr/lib/libnvidia-ml.so.535.54").as_deref(), Some("535.54"));
}
