//! Programs that load a watched library but do no GPU work: the shim leaves no trace of itself.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run, available, source};

const PYTHON: &str = "/usr/bin/python3";
const LLVM_LIBRARIES: &str = "/usr/lib/llvm-14/lib";

#[track_caller]
fn assert_left_alone(run: &Run) {
    let outcome = run.same_as_native().succeeded();
    assert_eq!((&*outcome.stderr, outcome.files()), ("", Vec::new()));
}

#[test]
fn openmp_on_the_host() {
    if available(format!("{LLVM_LIBRARIES}/libomptarget.so")) {
        for runtime in ["", &format!("-L{LLVM_LIBRARIES} -Wl,--no-as-needed -lomp -lomptarget")] {
            let lab = Lab::new();
            let program = lab.program("real/openmp_on_host.cpp", &format!("-fopenmp {runtime}"));
            assert_left_alone(&lab.run(program));
        }
    }
}

#[test]
fn a_program_that_only_links_opengl() {
    if available("/usr/include/EGL/egl.h") {
        let lab = Lab::new();
        let flags = "-fopenmp -Wl,--no-as-needed -lEGL -lGL";
        assert_left_alone(&lab.run(lab.program("real/openmp_on_host.cpp", flags)));
    }
}

#[test]
fn listing_the_gpus_leaves_no_report_but_watching_them_or_leaking_does() {
    if !available(PYTHON) {
        return;
    }
    let asking = |lab: &Lab, flags, times| {
        let library = lab.library("libnvidia-ml.so.1", "stand_ins/nvml.c", flags);
        lab.run(PYTHON).arg(source("stand_ins/nvml_user.py")).arg(library).arg(times)
    };
    let lab = Lab::new();
    assert_left_alone(&asking(&lab, "", "50"));
    let monitor = asking(&lab, "", "200").report();
    monitor.assert_clean();
    assert_eq!(monitor.calls("nvmlDeviceGetCount"), 200);
    asking(&lab, "-DLOSING", "50").report().host("nvmlDeviceGetCount").assert_grows(96.0, 1.0);
}
