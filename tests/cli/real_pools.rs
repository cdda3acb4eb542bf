//! Frameworks' real GPU allocators, over stand-ins for NVIDIA's libraries that run nothing.

use crate::harness::{Lab, Outcome, Run, available, source, wheels};
use crate::tool::{assert_lacks, has, json_of, line_marked};
use gputrack_report::thresholds::TOLERANCE;
use serde_json::{Value, json};
use std::path::PathBuf;

const MIB: u64 = 1 << 20;
const SCRIPT: &str = "pools/frameworks.py";
const TORCH: &str = "pools/real_torch.py";
const CUPY: &str = "pools/real_cupy.py";

pub struct Framework {
    pub lab: Lab,
    pub python: PathBuf,
}

impl Framework {
    /// `binaries` is a pattern for those that link NVIDIA's libraries.
    pub fn new(install: &str, binaries: &str) -> Option<Self> {
        let (lab, python) = (Lab::new(), wheels(install).join("bin/python3"));
        (available(&python) && available(wheels("cudart"))).then_some(())?;
        let build = lab.run(&python).arg(source("pools/idle_gpu.py")).arg(wheels("cudart"));
        build.args(binaries).native().succeeded();
        Some(Self { lab, python })
    }

    /// A real runtime that is linked in would take the stand-in for a real driver.
    fn remove_driver(&self) {
        std::fs::remove_file(self.lab.path("libcuda.so.1")).unwrap();
    }

    /// With no gputrack.
    #[cfg(target_arch = "x86_64")]
    pub fn python(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.python);
        command.env("LD_LIBRARY_PATH", self.lab.path(""));
        command
    }

    /// `launcher` has gputrack's options, or a command that starts Python.
    pub fn start(&self, launcher: &str, script: &str, words: &str) -> Run {
        let run = self.lab.command(&format!("run {launcher}")).arg(&self.python);
        let run = run.arg(source(script)).args(words).env("LD_LIBRARY_PATH", self.lab.path(""));
        run.env("TF_CPP_MIN_LOG_LEVEL", "3").env("JAX_SKIP_CUDA_CONSTRAINTS_CHECK", "1")
    }

    pub fn run(&self, launcher: &str, script: &str, words: &str) -> (Outcome, Value) {
        let outcome = self.start(launcher, script, words).native().succeeded();
        let report = json_of(&outcome.files()[0]);
        (outcome, report)
    }

    /// The job keeps 1 MiB a step at its line, and its twin is clean.
    fn tells_the_leak(&self, job: &str, threads: u32, api: &str) {
        for (variant, answer) in [("keep", ": 1 leak"), ("drop", "nothing grows")] {
            let (outcome, report) = self.run("", SCRIPT, &format!("{job} {threads} {variant}"));
            // JAX keeps a pool of events, and does not always get to destroy it before the process ends.
            // ONNX Runtime makes a stream whenever more runs overlap than before, which can be late.
            let findings = report["findings"].as_array().unwrap();
            let doubts =
                Vec::from_iter(findings.iter().filter(|it| it["verdict"] == "inconclusive"));
            match (job, threads, &doubts[..]) {
                (_, _, []) => assert_lacks(&outcome.says(answer).stderr, "inconclusive"),
                ("jax", _, [doubt]) => assert_eq!(doubt["api"], "cuEventCreate"),
                ("onnx_runtime", 2.., [doubt]) => {
                    assert_eq!(doubt["api"], "cudaStreamCreateWithFlags")
                }
                _ => panic!("{}", outcome.stderr),
            }
            assert_eq!(outcome.stderr.contains("GROWING"), variant == "keep");
            assert_as_counted(&outcome, pool(&report, "device", 1));
            if variant == "keep" {
                outcome.says(&format!("made at frameworks.py:{}", line_marked(SCRIPT, job)));
                let facts = ["api", "device", "owner"].map(|field| &report["findings"][0][field]);
                assert_eq!(json!(facts), json!([api, 1, "application"]));
                let rate = report["findings"][0]["per_call"].as_f64().unwrap() / MIB as f64;
                // Threads that take turns within their steps leave the rate an estimate.
                let error = if threads > 1 { TOLERANCE } else { 0.02 };
                assert!((rate - 1.0).abs() < error, "{}", outcome.stderr);
            }
        }
    }

    fn tells_the_pinned_leak(&self, framework: &str) {
        let (outcome, report) = self.run("", SCRIPT, &format!("{framework}_pinned 1 keep"));
        outcome.says(": 1 leak").says("made at frameworks.py:");
        let facts = ["resource", "owner"].map(|field| &report["findings"][0][field]);
        assert_eq!(json!(facts), json!(["pinned", "application"]));
        let in_use = pool(&report, "resource", "pinned")["in_use"].as_u64().unwrap();
        assert!((198..=250).contains(&(in_use / MIB)), "{}", outcome.stderr);
        self.run("", SCRIPT, &format!("{framework}_pinned 1 drop")).0.says("nothing grows");
    }
}

fn pool<'a>(report: &'a Value, field: &str, value: impl Into<Value> + Copy) -> &'a Value {
    report["pools"].as_array().unwrap().iter().find(|it| it[field] == value.into()).unwrap()
}

fn printed(outcome: &Outcome) -> u64 {
    outcome.stdout.trim().parse().unwrap()
}

#[track_caller]
fn assert_as_counted(outcome: &Outcome, pool: &Value) {
    let (seen, counted) = (pool["in_use"].as_u64().unwrap(), printed(outcome));
    assert!(seen.abs_diff(counted) <= counted / 100, "{seen}, and not {counted}");
}

#[test]
fn tensorflows_tensors_grow_at_their_line_whichever_thread_makes_them() {
    let Some(tensorflow) = Framework::new("tensorflow", "") else { return };
    tensorflow.tells_the_leak("tensorflow", 4, "tf.Tensor");
    tensorflow.tells_the_leak("tensorflow_function", 1, "tf.Tensor");
    tensorflow.tells_the_pinned_leak("tensorflow");
}

#[test]
fn onnx_runtimes_tensors_grow_at_their_line() {
    let Some(runtime) = Framework::new("onnxruntime", "onnxruntime/capi/*_cuda.so") else { return };
    for threads in [1, 4] {
        runtime.tells_the_leak("onnx_runtime", threads, "onnxruntime.OrtValue");
    }
    runtime.tells_the_pinned_leak("onnx_runtime");
}

#[test]
fn rmms_buffers_grow_at_their_line() {
    for install in ["rmm-25.10.0", "rmm-26.10.0"] {
        let Some(rmm) = Framework::new(install, "") else { return };
        rmm.remove_driver();
        for threads in [1, 4] {
            rmm.tells_the_leak("rmm", threads, "rmm.DeviceBuffer");
        }
        rmm.tells_the_pinned_leak("rmm");
        // The older arena's constructor is not exported.
        let arena = install.contains("26.").then_some("rmm_arena");
        for job in ["rmm_fixed_size", "rmm_binning"].into_iter().chain(arena) {
            let outcome = rmm.start("--check", SCRIPT, &format!("{job} 1 drop")).native();
            outcome.exits(2).says("not seen inside RMM's arena, binning");
        }
    }
}

#[test]
fn jaxs_arrays_grow_at_their_line_and_are_counted_under_asynchronous_dispatch() {
    for install in ["jax-0.10.2", "jax-0.12.1"] {
        let Some(jax) = Framework::new(install, "") else { return };
        jax.tells_the_leak("jax", 4, "jax.Array");
        jax.tells_the_pinned_leak("jax");
        for variant in ["keep", "drop"] {
            let launcher = "env PJRT_GPU_ENABLE_ASYNC_DISPATCH=1";
            let (outcome, report) = jax.run(launcher, SCRIPT, &format!("jax 1 {variant}"));
            assert_as_counted(&outcome, pool(&report, "device", 1));
            assert_eq!(has(&outcome.stderr, "GROWING jax.Array"), variant == "keep");
        }
    }
}

#[test]
fn an_old_cupy_is_seen_into_and_keeps_its_pool_for_captures_when_that_is_off() {
    let Some(cupy) = Framework::new("cupy-oldest", "cupy*/**/*.so") else { return };
    cupy.tells_the_leak("cupy", 4, "cupy.ndarray");
    assert_eq!(cupy.run("--no-pools", CUPY, "capture good").0.stdout, format!("0\n{MIB}\n"));
}

#[test]
fn a_reserve_that_arrays_used_is_no_leak_once_they_have_all_gone() {
    let Some(cupy) = Framework::new("cupy-oldest", "cupy*/**/*.so") else { return };
    cupy.run("", CUPY, "set_up bad").0.says("GROWING cupy.ndarray");
    cupy.run("", CUPY, "set_up good").0.says("nothing grows");
}

#[test]
fn python_may_end_its_daemon_threads_while_they_make_arrays() {
    let Some(cupy) = Framework::new("cupy-oldest", "cupy*/**/*.so") else { return };
    let (_, report) = cupy.run("", CUPY, "daemons good");
    assert_eq!(pool(&report, "resource", "device")["name"], "CuPy's pool");
}

#[test]
fn cupys_pinned_arrays_grow_at_their_line_with_their_rounding() {
    for (install, binaries) in [("cupy", ""), ("cupy-oldest", "cupy*/**/*.so")] {
        let Some(cupy) = Framework::new(install, binaries) else { return };
        if binaries.is_empty() {
            cupy.remove_driver();
        }
        let (outcome, report) = cupy.run("", CUPY, "pinned bad");
        let line = line_marked(CUPY, "pinned");
        outcome.says(&format!("pinned arrays made at real_cupy.py:{line}"));
        let pinned = pool(&report, "resource", "pinned");
        assert_eq!(json!([pinned["in_use"], pinned["rounding"]]), json!([100 * MIB, 25 * MIB]));
        cupy.run("", CUPY, "pinned good").0.says("nothing grows");
    }
}

pub fn pytorch() -> Option<Framework> {
    Framework::new("torch", "torch/lib/lib*.so")
}

#[test]
fn pytorchs_pinned_tensors_grow_at_their_line_and_their_rounding_is_told() {
    let Some(torch) = pytorch() else { return };
    let (outcome, report) = torch.run("", TORCH, "pinned bad");
    let line = line_marked(TORCH, "pinned");
    outcome.says(": 1 leak").says(&format!("pinned tensors made at real_torch.py:{line}"));
    assert_as_counted(&outcome, pool(&report, "resource", "pinned"));
    torch.run("", TORCH, "pinned good").0.says("nothing grows");
    for (variant, rounding) in [("bad", 12 * 7 * MIB), ("good", 0)] {
        let (outcome, report) = torch.run("", TORCH, &format!("rounding {variant}"));
        let pinned = pool(&report, "resource", "pinned");
        assert_as_counted(outcome.says("nothing grows"), pinned);
        assert_eq!(pinned["rounding"], rounding);
        assert_eq!(has(&outcome.stderr, "84.0 MiB from rounding"), rounding > 0);
    }
}

#[test]
fn a_loaders_pinned_batches_are_no_leak_and_no_steps() {
    let Some(torch) = pytorch() else { return };
    torch
        .run("", TORCH, "training bad")
        .0
        .says(": 1 leak")
        .says("+1.0 MiB of device memory per step");
    torch.run("", TORCH, "training good").0.says("nothing grows");
}

#[test]
fn a_models_equal_layers_are_no_leak() {
    let Some(torch) = pytorch() else { return };
    assert_lacks(&torch.run("--check", TORCH, "layers good").0.stderr, "GROWING");
    torch.run("", TORCH, "layers bad").0.says(": 1 leak");
    let outcome = torch.run("--check", TORCH, "one_pass good").0;
    assert_lacks(&outcome.stderr, "inconclusive torch.Tensor");
    torch.run("", TORCH, "one_pass bad").0.says("GROWING torch.Tensor");
}

#[test]
fn threads_that_stay_at_one_line_have_all_their_growth_counted() {
    let Some(torch) = pytorch() else { return };
    torch
        .run("", TORCH, "threads bad")
        .0
        .says("+1.0 MiB of device memory per allocation")
        .says("600.0 MiB in all");
    torch.run("--check", TORCH, "threads good").0.says("nothing grows");
}

#[test]
fn a_tensor_that_is_concatenated_until_its_function_returns_is_not_called_clean() {
    let Some(torch) = pytorch() else { return };
    let line = line_marked(TORCH, "concatenated");
    let outcome = torch.run("", TORCH, "concatenated bad").0;
    outcome.says("replaced by ever larger blocks").says(&format!("real_torch.py:{line}"));
    torch.run("", TORCH, "concatenated good").0.says("nothing grows");
}

#[test]
fn kernels_that_are_tried_out_in_the_first_step_are_no_leak() {
    let Some(torch) = pytorch() else { return };
    torch.run("", TORCH, "tuned bad").0.says("GROWING cuModuleLoadData");
    assert_lacks(&torch.run("--check", TORCH, "tuned good").0.stderr, "cuModuleLoadData");
}

#[test]
fn graphs_private_pools_are_told_from_the_main_one() {
    let Some(torch) = pytorch() else { return };
    let (outcome, report) = torch.run("", TORCH, "captures bad");
    outcome.says("by graphs' private pools").says("private pool is never released");
    let [reserved, for_graphs] =
        ["reserved", "for_graphs"].map(|it| pool(&report, "device", 0)[it].as_u64().unwrap());
    // The end of the work may be put before the last capture.
    assert!(printed(&outcome) - for_graphs <= 16 * MIB && reserved - for_graphs == 18 * MIB);
    let (outcome, report) = torch.run("", TORCH, "captures good");
    assert_lacks(&outcome.stderr, "GROWING");
    assert!(pool(&report, "device", 0)["for_graphs"].as_u64() <= Some(16 * MIB));
}
