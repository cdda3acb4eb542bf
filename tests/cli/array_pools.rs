//! CuPy's pool on its real module, and JAX's on a stand-in for XLA's plugin.

use crate::harness::{Lab, Outcome, available, source, wheels};
use crate::tool::{json_of, line_marked};
use gputrack_stubs::{CUDA_LOSING_ONCE, DRIVER};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MIB: u64 = 1 << 20;

fn run(lab: &Lab, python: &Path, script: &str, library: &Path, variant: &str) -> (Outcome, Value) {
    let run = lab.command("run --").arg(python).arg(source(script)).arg(library).arg(variant);
    let outcome = run.native().succeeded();
    let report = json_of(&outcome.files()[0]);
    (outcome, report)
}

fn growing(report: &Value) -> Vec<&Value> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.filter(|finding| finding["verdict"] == "growing").collect()
}

fn facts(finding: &Value) -> Value {
    json!(["api", "device", "owner", "per_call"].map(|field| &finding[field]))
}

fn python(install: &str) -> Option<PathBuf> {
    Some(wheels(install).join("bin/python3")).filter(|python| available(python))
}

fn xla_plugin(lab: &Lab, flags: &str) -> PathBuf {
    lab.write("jax_cuda12_pjrt-9.1.0.dist-info/RECORD", "xla_cuda_plugin.so");
    let flags = format!("{flags} -L{DRIVER} -lcuda");
    lab.library("xla_cuda_plugin.so", "pools/xla.cpp", &flags)
}

#[test]
fn cupys_arrays_grow_at_their_line() {
    let (lab, script) = (Lab::new(), "pools/cupy_blocks.py");
    let runtime = Path::new(CUDA_LOSING_ONCE).join("libcudart.so");
    let Some(python) = python("cupy") else { return };
    let (outcome, report) = run(&lab, &python, script, &runtime, "leak");
    outcome.says(&format!("arrays made at cupy_blocks.py:{}", line_marked(script, "made")));
    assert_eq!(facts(growing(&report)[0]), json!(["cupy.ndarray", 1, "application", MIB as f64]));
    assert_eq!(report["pools"][0]["in_use"], 300 * MIB);
    assert_eq!(report["pools"][0]["reserved"], 384 * MIB);
    run(&lab, &python, script, &runtime, "healthy").0.says("nothing grows");
}

#[test]
fn jaxs_arrays_grow_at_their_line_and_bring_their_events() {
    let Some(python) = python("python-newest") else { return };
    let (lab, script) = (Lab::new(), "pools/xla_jobs.py");
    let plugin = xla_plugin(&lab, "");
    let (outcome, report) = run(&lab, &python, script, &plugin, "leak");
    outcome.says("1 leak").says(&format!("made at xla_jobs.py:{}", line_marked(script, "made")));
    let of = |api: &str| *growing(&report).iter().find(|it| it["api"] == api).unwrap();
    assert_eq!(facts(of("jax.Array")), json!(["jax.Array", 2, "application", MIB as f64]));
    assert_eq!(of("cuEventCreate")["caused_by"]["api"], "jax.Array");
    assert_eq!(report["outside"][0]["caused_by"]["api"], "jax.Array");
    let [pool, _pinned] = &report["pools"].as_array().unwrap()[..] else {
        panic!("{}", report["pools"])
    };
    assert_eq!(pool["in_use"].to_string(), outcome.stdout.trim());
    assert_eq!(pool["reserved"], 384 * MIB);
    for variant in ["healthy", "parameters"] {
        run(&lab, &python, script, &plugin, variant).0.says("nothing grows");
    }
}

#[test]
fn a_pool_that_is_not_seen_into_is_named_and_fails_the_check() {
    let Some(python) = python("python-newest") else { return };
    let lab = Lab::new();
    let unknown = xla_plugin(&lab, "-DRENAMED");
    lab.write("site-packages/rmm/__init__.py", "");
    for (file, name, has_switch) in [
        ("xla_cuda_plugin.so", "JAX 9.1.0", true),
        ("libtensorflow_framework.so", "TensorFlow's pool", false),
        ("site-packages/rmm/memory_resource.abi3.so", "RMM's pool", false),
        ("libonnxruntime_providers_cuda.so", "ONNX Runtime's pool", false),
    ] {
        lab.write(file, std::fs::read(&unknown).unwrap());
        let library = lab.path(file);
        let (outcome, _) = run(&lab, &python, "pools/xla_jobs.py", &library, "healthy");
        outcome.says("not fully measured").says("unknown-pool").says(name);
        lab.command("check").arg(&outcome.files()[0]).native().exits(2);
        lab.command("run --no-pools --check --")
            .arg(&python)
            .arg(source("pools/xla_jobs.py"))
            .arg(&library)
            .arg("healthy")
            .native()
            .exits(if has_switch { 0 } else { 2 });
    }
}
