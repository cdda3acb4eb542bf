//! Frameworks' pools, on stand-ins for them, and what the driver holds.

use crate::harness::{Lab, Outcome, available, source, wheels};
use crate::python::installs;
use crate::tool::{assert_has, assert_lacks, json_of, line_marked};
use gputrack_stubs::CUDA_LOSING_ONCE;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MIB: u64 = 1 << 20;

pub struct Framework {
    pub lab: Lab,
    name: &'static str,
    pub pool: PathBuf,
}

impl Framework {
    fn install(lab: Lab, name: &'static str, library: &str, flags: &str) -> Self {
        let package = format!("site-packages/{name}/__init__.py");
        lab.write(&package, std::fs::read(source("pools/framework.py")).unwrap());
        lab.write(library, "");
        let pool =
            lab.library(library, "pools/pool.c", &format!("{flags} -L{CUDA_LOSING_ONCE} -lcudart"));
        Self { lab, name, pool }
    }

    pub fn pytorch(flags: &str) -> Self {
        Self::pytorch_in(Lab::new(), "libc10_cuda.so", flags, "")
    }

    /// Its pool is in the file `pool`, which links `libraries`.
    fn pytorch_in(lab: Lab, pool: &str, flags: &str, libraries: &str) -> Self {
        lab.write("torch-9.1.0.dist-info/RECORD", "torch/lib/libc10.so");
        lab.write("torch/lib/libc10.so", "");
        lab.library(
            "torch/lib/libc10.so",
            "pools/libc10.c",
            &format!("{flags} -Wl,-soname,libc10.so"),
        );
        Self::install(
            lab,
            "torch",
            pool,
            &format!("{flags} -DREPORTS -Ltorch/lib -lc10 -Wl,--no-as-needed {libraries}"),
        )
    }

    fn run(&self, install: &Path, options: &str, job: &str) -> (Outcome, Value) {
        let run = self.lab.command(&format!("run {options} --")).arg(install.join("bin/python3"));
        let run = run.arg(source("pools/jobs.py")).arg(self.name).arg(job).env("POOL", &self.pool);
        let outcome = run.env("PYTHONPATH", self.lab.path("site-packages")).native().succeeded();
        let report = json_of(&outcome.files()[0]);
        (outcome, report)
    }
}

fn newest() -> Option<PathBuf> {
    Some(wheels("python-newest")).filter(|install| available(install.join("bin/python3")))
}

fn growing(report: &Value) -> Vec<&Value> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.filter(|finding| finding["verdict"] == "growing").collect()
}

#[test]
fn tensors_that_are_held_grow_at_their_line() {
    let torch = Framework::pytorch("");
    let jobs = [
        ("outputs", MIB, 300),
        ("losses", 512, 300),
        ("one_line", MIB, 50),
        ("local_list", MIB, 300),
    ];
    for install in installs() {
        for (job, per_step, steps) in jobs {
            let (outcome, report) = torch.run(&install, "", job);
            let line = line_marked("pools/jobs.py", job);
            outcome.says(": 1 leak").says(&format!("tensors made at jobs.py:{line}"));
            let first = growing(&report)[0];
            let facts = ["api", "owner", "per_call"].map(|field| first[field].clone());
            assert_eq!(
                facts,
                [json!("torch.Tensor"), json!("application"), json!(per_step as f64)],
                "{job}"
            );
            assert!(
                first["total_bytes"].as_u64().unwrap().abs_diff(steps * per_step) <= 2 * per_step,
                "{first}"
            );
            if job != "local_list" {
                assert_eq!(report["pools"][0]["in_use"].to_string(), outcome.stdout.trim());
            }
        }
    }
}

#[test]
fn the_device_and_the_pool_are_shown_as_they_were_before_the_function_returned() {
    let Some(install) = newest() else { return };
    let torch = Framework::pytorch("");
    for (job, held) in [("local_list", 300), ("local_weights", 100), ("weights_dropped_early", 0)] {
        let (outcome, report) = torch.run(&install, "", job);
        let (pool, device) = (&report["pools"][0], &report["account"]["device"]);
        for figure in [&pool["in_use"], &device["findings"]] {
            let mebibytes = figure.as_u64().unwrap() / MIB;
            assert!(mebibytes.abs_diff(held) <= held / 64, "{job}: {}", outcome.stderr);
        }
        for finding in growing(&report).into_iter().filter(|it| it["api"] == "torch.Tensor") {
            assert!(pool["in_use"].as_u64() >= finding["total_bytes"].as_u64(), "{pool}");
        }
    }
}

#[test]
fn a_window_of_outputs_and_a_models_weights_do_not_grow() {
    let torch = Framework::pytorch("");
    let Some(install) = newest() else { return };
    for job in ["healthy", "large_model"] {
        let (outcome, report) = torch.run(&install, "", job);
        assert!(
            growing(&report).iter().all(|finding| finding["owner"] != "application"),
            "{}",
            outcome.stderr
        );
        assert!(job != "healthy" || growing(&report).is_empty(), "{}", outcome.stderr);
    }
}

#[test]
fn a_backward_pass_is_one_step() {
    let torch = Framework::pytorch("");
    let Some(install) = newest() else { return };
    let rate = |job| {
        let report = torch.run(&install, "", job).1;
        let tensors = growing(&report).into_iter().find(|finding| finding["api"] == "torch.Tensor");
        tensors.and_then(|finding| finding["per_call"].as_f64())
    };
    let rates = ["one_backward_pass", "gradients_dropped", "gradients_kept"].map(rate);
    assert_eq!(rates, [None, None, Some(40.0 * 4096.0)]);
}

#[test]
fn a_reserve_that_grows_is_the_pools_and_has_a_remedy() {
    let Some(install) = newest() else { return };
    let (outcome, report) = Framework::pytorch("").run(&install, "", "ever_larger");
    outcome
        .says("Kept by a pool: PyTorch's pool grew to")
        .says("expandable_segments")
        .says("empty_cache");
    assert!(!growing(&report).is_empty());
    assert!(
        growing(&report).iter().all(|finding| finding["owner"] == "unknown"),
        "{}",
        outcome.stderr
    );
    let device = &report["account"]["device"];
    assert!(
        device["pools"].as_u64().unwrap() > 70 * MIB && device["findings"].as_u64().unwrap() < MIB,
        "{device}"
    );
}

#[test]
fn a_pool_that_is_emptied_already_is_not_advised_to_be() {
    let Some(install) = newest() else { return };
    let (outcome, _) = Framework::pytorch("").run(&install, "", "ever_larger_and_emptied");
    assert_lacks(&outcome.says("expandable_segments").stderr, "empty_cache");
}

#[test]
fn what_failed_captures_leave_is_their_private_pools() {
    let Some(install) = newest() else { return };
    let lab = Lab::new();
    lab.library("libcudart.so.99", "pools/capturing_runtime.c", "");
    let torch = Framework::pytorch_in(lab, "libc10_cuda.so", "", "-l:libcudart.so.99");
    let (outcome, _) = torch.run(&install, "", "failed_captures");
    outcome.says("40 captures began, and no graph was").says("private pool is never released");
    assert_lacks(&outcome.stderr, "empty_cache");
    assert!(growing(&torch.run(&install, "", "captures").1).is_empty());
}

#[test]
fn tensors_on_an_xpu_are_one_leak() {
    let Some(install) = newest() else { return };
    for sycl in ["-lur_loader", "-DDIRECT -lze_loader"] {
        let lab = Lab::new();
        lab.library("libze_loader.so", "pools/sycl.c", "-DLEVEL_ZERO");
        lab.library("libur_loader.so", "pools/sycl.c", "-DUNIFIED_RUNTIME -lze_loader");
        lab.library("libsycl.so", "pools/sycl.c", sycl);
        let torch = Framework::pytorch_in(lab, "libc10_xpu.so", "-DON_XPU", "-lsycl");
        let (outcome, report) = torch.run(&install, "", "outputs");
        outcome.says(": 1 leak").says("tensors made at jobs.py");
        let [tensors, reserve @ ..] = &growing(&report)[..] else { panic!("{}", outcome.stderr) };
        assert_eq!(
            (&tensors["api"], &tensors["per_call"]),
            (&json!("torch.Tensor"), &json!(MIB as f64))
        );
        assert!(!reserve.is_empty() && reserve.iter().all(|it| !it["caused_by"].is_null()));
        assert!(growing(&torch.run(&install, "", "healthy").1).is_empty());
        assert_lacks(
            &torch.run(&install, "", "ever_larger").0.says("Kept by a pool").stderr,
            "torch.cuda",
        );
    }
}

#[test]
fn handles_that_python_held_until_it_shut_down_are_not_lost() {
    let lab = Lab::new();
    let runtime = lab.library("libcudart.so", "stand_ins/launching_runtime.c", "");
    for install in installs() {
        for (job, expected) in [("held", "still-referenced"), ("forgotten", "lost")] {
            let run = lab.command("run --").arg(install.join("bin/python3"));
            let run = run.arg(source("python/held_to_the_end.py")).arg(&runtime).arg(job);
            let report = json_of(&run.native().succeeded().files()[0]);
            let events = growing(&report).into_iter().find(|it| it["handle_type"] == "event");
            assert_eq!(events.unwrap()["reachability"], expected, "{}", install.display());
        }
    }
}

#[test]
fn a_few_handles_that_pythons_shutdown_may_have_overwritten_are_not_lost() {
    let (lab, Some(install)) = (Lab::new(), newest()) else { return };
    let runtime = lab.library("libcudart.so", "stand_ins/launching_runtime.c", "");
    let run = lab.command("run --").arg(install.join("bin/python3"));
    let run = run.arg(source("python/held_to_the_end.py")).arg(&runtime).arg("few");
    let report = json_of(&run.native().succeeded().files()[0]);
    let events =
        report["findings"].as_array().unwrap().iter().find(|it| it["handle_type"] == "event");
    assert_eq!(events.unwrap()["reachability"], Value::Null);
}

#[test]
fn an_unknown_pytorch_is_named_and_its_pool_is_blamed_on_nobody() {
    let Some(install) = newest() else { return };
    let (outcome, report) = Framework::pytorch("-DREPORT=\"other\"").run(&install, "", "outputs");
    outcome.says("unknown-pytorch").says("PyTorch 9.1.0").says("PyTorch's pool grows");
    assert_eq!(
        (&growing(&report)[0]["owner"], &report["pools"][0]["in_use"]),
        (&json!("unknown"), &Value::Null)
    );
}

#[test]
fn a_pool_that_hides_its_arrays_is_named_and_can_be_turned_off() {
    let cupy = Framework::install(Lab::new(), "cupy", "cupy_backends/runtime.abi3.so", "");
    cupy.lab.write("site-packages/sitecustomize.py", "print('own start-up')");
    for install in installs() {
        let (outcome, report) = cupy.run(&install, "", "outputs");
        outcome.says("Kept by a pool: CuPy's pool grows").says("--no-pools");
        assert_eq!(report["pools"][0]["name"], "CuPy's pool");
        cupy.run(&install, "", "losses").0.says("nothing grows");

        let (outcome, report) = cupy.run(&install, "--no-pools", "losses");
        outcome
            .says(&format!("jobs.py:{}", line_marked("pools/jobs.py", "losses")))
            .prints("own start-up");
        assert_eq!(
            (&growing(&report)[0]["owner"], &report["pools"]),
            (&json!("application"), &json!([]))
        );
        assert!(growing(&cupy.run(&install, "--no-pools", "healthy").1).is_empty());
    }
}

#[test]
fn a_bundle_keeps_the_pool_its_switch_and_the_users_line() {
    let Some(install) = newest() else { return };
    let cupy = Framework::install(Lab::new(), "cupy", "cupy_backends/runtime.abi3.so", "");
    let torch = Framework::pytorch("");
    let line = format!("jobs.py:{}", line_marked("pools/jobs.py", "outputs"));
    for (framework, options, expected) in
        [(&torch, "", "PyTorch's pool on device 0: "), (&cupy, "--no-pools", "GPUTRACK_NO_POOLS=1")]
    {
        let (lab, (outcome, report)) =
            (&framework.lab, framework.run(&install, options, "outputs"));
        lab.command("bundle -o leak.tar.gz").arg(&outcome.files()[0]).native().exits(0);
        let archive = crate::bundle_privacy::archive(lab);
        [lab.path(""), source(""), install.clone()]
            .iter()
            .for_each(|folder| assert_lacks(&archive, folder.to_str().unwrap()));
        assert_has(&lab.read("gputrack-report/report.md"), expected);
        assert_eq!(json_of(&lab.path("gputrack-report/report.json"))["pools"], report["pools"]);
        lab.gputrack("report --summary gputrack-report/report.json").prints(&line);
    }
}

#[test]
fn the_driver_holds_what_nvml_has_and_no_call_explains() {
    let lab = Lab::new();
    lab.library("libnvidia-ml.so.1", "pools/nvml.c", "");
    lab.program("pools/driver_holds.c", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    for (offset, source, words) in
        [(0, "nvml", "held by the driver,"), (1, "nvml-whole-device", "or other processes")]
    {
        lab.write("device", "");
        let run = lab
            .command(&format!("run ./driver_holds {offset}"))
            .env("LD_LIBRARY_PATH", lab.path(""));
        let outcome = run.native().succeeded();
        outcome.says("2.0 GiB held by the driver").says(words);
        lab.summary_of_slow(json_of(&outcome.files()[0])).prints("the device is full in");
        let account = &json_of(&outcome.files()[0])["account"];
        let device = ["driver", "findings", "room"]
            .map(|field| account["device"][field].as_u64().unwrap() / MIB);
        assert_eq!((device, &account["device_source"]), ([2048, 100, 5020], &json!(source)));
    }
}

#[test]
fn a_busy_neighbouring_device_is_never_counted() {
    let lab = Lab::new();
    lab.library("libnvidia-ml.so.1", "pools/nvml.c", "-DBUSY_NEIGHBOURS");
    lab.program("pools/driver_holds.c", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    for (offset, visible, source) in [
        (0, None, Some("nvml")),
        (1, Some("MIG-dddd-4"), Some("nvml-whole-device")),
        (1, Some("MIG-dd,-1,0"), Some("nvml-whole-device")),
        // These could mean several devices, all of which rose.
        (1, None, None),
        (1, Some("1"), None),
        (1, Some("GPU-bbbb"), None),
    ] {
        lab.write("device", "");
        let run = lab.command("run env -u CUDA_VISIBLE_DEVICES");
        let run =
            run.args(&visible.map_or(String::new(), |it| format!("CUDA_VISIBLE_DEVICES={it}")));
        let run =
            run.args(&format!("./driver_holds {offset}")).env("LD_LIBRARY_PATH", lab.path(""));
        let account = &json_of(&run.native().succeeded().files()[0])["account"];
        let device = ["rose", "room"].map(|it| account["device"][it].as_u64().map(|it| it / MIB));
        let expected = if source.is_some() { [Some(2148), Some(5020)] } else { [Some(100), None] };
        assert_eq!((device, account["device_source"].as_str()), (expected, source), "{visible:?}");
    }
}

#[test]
fn without_a_driver_to_ask_the_account_says_so() {
    let lab = Lab::new();
    let Some(install) = newest() else { return };
    let torch = Framework::pytorch("");
    let run =
        lab.run(install.join("bin/python3")).arg(source("pools/jobs.py")).args("torch outputs");
    let run = run.env("POOL", &torch.pool).env("PYTHONPATH", torch.lab.path("site-packages"));
    let summary = run.watched().succeeded().stderr;
    assert_has(&summary, "not counting the driver's own");
    assert_lacks(&summary, "device is full");
}

#[test]
fn the_gate_and_diff_know_tensors() {
    let Some(install) = newest() else { return };
    let torch = Framework::pytorch("");
    let [healthy, leaking] =
        ["healthy", "outputs"].map(|job| torch.run(&install, "", job).0.folder);
    let command = |words: &str, folders: &[&PathBuf]| {
        folders.iter().fold(torch.lab.command(words), |run, folder| run.arg(folder)).native()
    };
    command("check", &[&leaking])
        .exits(1)
        .prints("torch.Tensor +1.0 MiB of device memory per step");
    command("check --allow torch.Tensor", &[&leaking]).exits(0);
    command("check --allow cudaMalloc", &[&leaking]).exits(0);
    command("check --baseline", &[&healthy, &leaking]).exits(1);
    command("diff", &[&leaking, &healthy]).exits(0).prints("fixed torch.Tensor");
}
