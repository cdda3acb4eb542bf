//! Frameworks' real GPU allocators, over stand-ins for NVIDIA's libraries that run nothing.

use crate::harness::{Lab, Outcome, available, source, wheels};
use crate::tool::{assert_lacks, json_of, line_marked};
use serde_json::{Value, json};
use std::path::PathBuf;

const MIB: u64 = 1 << 20;
const SCRIPT: &str = "pools/frameworks.py";

struct Framework {
    lab: Lab,
    python: PathBuf,
}

impl Framework {
    /// `binaries` is a pattern for those that link NVIDIA's libraries.
    fn new(install: &str, binaries: &str) -> Option<Self> {
        let (lab, python) = (Lab::new(), wheels(install).join("bin/python3"));
        (available(&python) && available(wheels("cudart"))).then_some(())?;
        let build = lab.run(&python).arg(source("pools/idle_gpu.py")).arg(wheels("cudart"));
        build.args(binaries).native().succeeded();
        Some(Self { lab, python })
    }

    fn run(&self, options: &str, words: &str) -> (Outcome, Value) {
        let run = self.lab.command(&format!("run {options} --")).arg(&self.python);
        let run = run.arg(source(SCRIPT)).args(words).env("LD_LIBRARY_PATH", self.lab.path(""));
        let outcome = run.env("TF_CPP_MIN_LOG_LEVEL", "3").native().succeeded();
        let report = json_of(&outcome.files()[0]);
        (outcome, report)
    }

    /// The job keeps 1 MiB a step at its line, and its twin is clean.
    fn tells_the_leak(&self, job: &str, threads: u32, api: &str) {
        for (variant, answer) in [("keep", ": 1 leak"), ("drop", "nothing grows")] {
            let (outcome, report) = self.run("", &format!("{job} {threads} {variant}"));
            assert_lacks(&outcome.says(answer).stderr, "inconclusive");
            let counted: u64 = outcome.stdout.trim().parse().unwrap();
            let pool = report["pools"].as_array().unwrap().iter().find(|it| it["device"] == 1);
            let seen = pool.unwrap()["in_use"].as_u64().unwrap();
            assert!(seen.abs_diff(counted) <= counted / 100, "{seen}, and not {counted}");
            if variant == "keep" {
                outcome.says(&format!("made at frameworks.py:{}", line_marked(SCRIPT, job)));
                let facts = ["api", "device", "owner"].map(|field| &report["findings"][0][field]);
                assert_eq!(json!(facts), json!([api, 1, "application"]));
                let rate = report["findings"][0]["per_call"].as_f64().unwrap() / MIB as f64;
                assert!((rate - 1.0).abs() < 0.02, "{}", outcome.stderr);
            }
        }
    }
}

#[test]
fn tensorflows_tensors_grow_at_their_line_whichever_thread_makes_them() {
    let Some(tensorflow) = Framework::new("tensorflow", "") else { return };
    tensorflow.tells_the_leak("tensorflow", 4, "tf.Tensor");
    tensorflow.tells_the_leak("tensorflow_function", 1, "tf.Tensor");
}

#[test]
fn onnx_runtimes_tensors_grow_at_their_line() {
    let Some(runtime) = Framework::new("onnxruntime", "onnxruntime/capi/*_cuda.so") else { return };
    for threads in [1, 4] {
        runtime.tells_the_leak("onnx_runtime", threads, "onnxruntime.OrtValue");
    }
}

#[test]
fn rmms_buffers_grow_at_their_line() {
    for install in ["rmm-25.10.0", "rmm-26.10.0"] {
        let Some(rmm) = Framework::new(install, "") else { return };
        // Its own runtime would take the stand-in for a real driver.
        std::fs::remove_file(rmm.lab.path("libcuda.so.1")).unwrap();
        for threads in [1, 4] {
            rmm.tells_the_leak("rmm", threads, "rmm.DeviceBuffer");
        }
    }
}
