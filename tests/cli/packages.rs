//! Objects that Python packages make for their users: whose they are, and what they hold.

use crate::harness::{Lab, available, source, wheels};
use crate::tool::{POCL, assert_lacks, has, json_of};
use gputrack_stubs::DRIVER;
use serde_json::json;

#[test]
fn a_package_that_loses_what_it_is_to_release_is_the_library_at_fault() {
    let python = wheels("python-newest").join("bin/python3");
    if !available(&python) {
        return;
    }
    let lab = Lab::new();
    for folder in ["cuda/core", "bindings"] {
        let code = std::fs::read(source("python/virtual_memory.py")).unwrap();
        lab.write(&format!("site-packages/{folder}/__init__.py"), code);
    }
    for (job, variable, owner) in [
        ("cuda.core close", "FORGETS", Some("library")),
        ("cuda.core keep", "FORGETS", Some("application")),
        ("bindings close", "FORGETS", Some("application")),
        ("cuda.core close", "RELEASES", None),
    ] {
        let run = lab.command("run --").arg(&python).arg(source("python/buffers.py")).args(job);
        let run = run.env("DRIVER", lab.path(DRIVER).join("libcuda.so.1")).env(variable, "1");
        let outcome = run.env("PYTHONPATH", lab.path("site-packages")).native().succeeded();
        let report = json_of(&outcome.files()[0]);
        let findings = report["findings"].as_array().unwrap().iter();
        let growing = findings.filter(|finding| finding["verdict"] == "growing");
        let mut owners = Vec::from_iter(growing.map(|finding| finding["owner"].as_str().unwrap()));
        owners.dedup();
        assert_eq!(owners, owner.as_slice(), "{job}: {}", outcome.stderr);
        assert_eq!(has(&outcome.stderr, "cuda.core made them"), owner == Some("library"));
    }
}

#[test]
fn arrays_that_kept_events_hold_are_listed_under_them() {
    let python = wheels("pyopencl").join("bin/python");
    if !available(&python) || !available(POCL) {
        return;
    }
    let lab = Lab::new();
    let keeping = |kept| {
        let run = lab.command("run --").arg(&python).arg(source("outside/uploads.py")).arg(kept);
        let outcome = lab.on_pocl(run).succeeded();
        let arrays = json_of(&outcome.files()[0])["outside"][0].clone();
        (outcome, arrays)
    };
    let (outcome, arrays) = keeping("events");
    outcome.says(": 1 leak").says("Kept by the application: 200 events");
    outcome.says("The same leak accounts for 200.0 MiB of host memory");
    assert_lacks(&outcome.stderr, "Call clReleaseEvent");
    assert_eq!(arrays["caused_by"]["api"], "clEnqueueWriteBuffer");

    keeping("times").0.says("nothing grows");
    for kept in ["images", "images_and_markers"] {
        let arrays = keeping(kept).1;
        assert_eq!([&arrays["verdict"], &arrays["caused_by"]], [&json!("growing"), &json!(null)]);
    }
}
