//! A statically linked CUDA runtime, which is what nvcc builds by default.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run, available, wheels};
use gputrack_ledger::options;
use gputrack_report::{Owner, Report, Resource, Verdict, Warning};
use gputrack_stubs::{CUDA_LOSING_ONCE, DRIVER};
use std::os::unix::fs::symlink;

fn static_build(lab: &Lab, flags: &str) -> Run {
    let flags = format!("{flags} -L{CUDA_LOSING_ONCE} -L{DRIVER} -lcudart_static -lcufft");
    lab.run(lab.program("stand_ins/cuda.c", &flags)).args("free_null:200 forget_event:200")
}

#[track_caller]
fn assert_under_the_drivers_names(report: &Report) {
    assert_eq!((report.calls("cudaEventCreate"), report.calls("cuEventCreate")), (0, 200));
    report.host("cuEventCreate").assert_grows(552.0, 3.0).assert_owner(Owner::Application);
    report.host("cuDevicePrimaryCtxRetain").assert_verdict(Verdict::OneTime);
    assert!(report.warning(Warning::DRIVER_NAMES).is_some(), "{}", report.listing());
}

#[test]
fn calls_have_the_names_that_the_user_wrote() {
    for flags in ["-pie", "-no-pie"] {
        let report = static_build(&Lab::new(), flags).report();
        let mut calls: Vec<_> = report.apis.iter().map(|api| (&*api.name, api.calls)).collect();
        calls.sort();
        assert_eq!(calls, [("cudaEventCreate", 200), ("cudaFree", 200)]);
        assert!(report.host("cudaFree").assert_verdict(Verdict::OneTime).one_time >= 2 << 20);
        report.host("cudaEventCreate").assert_grows(552.0, 3.0);
        report.finding("cudaEventCreate", Resource::Handle).assert_owner(Owner::Application);
        assert_eq!(report.warning(Warning::DRIVER_NAMES), None);
    }
}

#[test]
fn patching_can_be_switched_off() {
    let lab = Lab::new();
    let report = static_build(&lab, "").env(options::NO_PATCH, "1").report();
    assert_under_the_drivers_names(&report);
    let evidence = report.finding("cuEventCreate", Resource::Handle).evidence.as_deref().unwrap();
    assert!(evidence.contains("created at cuda.c:"), "{evidence}");
}

#[test]
fn a_stripped_program_falls_back_to_the_drivers_names() {
    assert_under_the_drivers_names(&static_build(&Lab::new(), "-s").report());
}

#[test]
fn python_bindings_that_ask_for_the_drivers_functions_are_no_runtime() {
    let lab = Lab::new();
    let bindings = "cydriver.cpython-312.so";
    lab.library(bindings, "foo/allocators.c", "");
    let flags = format!("-L{DRIVER} -lcuda -Wl,--no-as-needed -l:{bindings}");
    let program = lab.program("stand_ins/cuda_driver.c", &flags);
    let report = lab.run(program).args("look_up:1 use_context:20").report();
    assert_eq!(
        (report.calls("cuGetProcAddress"), report.warning(Warning::DRIVER_NAMES)),
        (1, None)
    );
}

#[test]
fn nvidias_own_archive_is_patched_and_answers_as_before() {
    let (lab, environment) = (Lab::new(), wheels("cudart").join("lib"));
    if available(&environment) {
        let python = environment.read_dir().unwrap().next().unwrap().unwrap().path();
        symlink(python.join("site-packages/nvidia/cu13/lib"), lab.path("nvidia")).unwrap();
        let program = lab.program("real/cudart.c", "-Lnvidia -lcudart_static -lstdc++ -lrt");
        let report = lab.run(program).same_as_native().succeeded().report();
        assert_eq!((report.calls("cudaGetDeviceCount"), report.calls("cudaFree")), (50, 50));
        report.assert_clean();
    }
}
