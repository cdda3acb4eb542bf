//! Five things that happened to users of other tools, replayed on the stand-ins.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run};
use crate::subjects::{cuda_report, driver_report};
use gputrack_report::{Ended, Kind, Owner, Resource, Verdict, Warning};
use gputrack_stubs::*;

#[test]
fn two_cufft_versions_leak_by_different_amounts() {
    for (toolkit, version, bytes, blocks) in
        [(CUDA_LOSING_1200, "7.0.28", 1200.0, 6.0), (CUDA_LOSING_1152, "7.5.18", 1152.0, 4.0)]
    {
        let lab = Lab::new();
        let report = lab.plan_loop(toolkit).report();
        report.host("cufftPlanMany").assert_grows(bytes, blocks).assert_owner(Owner::Library);
        assert_eq!(report.growing().count(), 1, "{}", report.listing());

        let cufft = report.library("cufft");
        assert_eq!(cufft.version.as_deref(), Some(version));
        assert_eq!(cufft.path, lab.path(toolkit).join(format!("libcufft.so.{version}")));
        assert!(cufft.build_id.is_some());
    }
}

#[test]
fn a_third_cufft_version_keeps_as_much_once() {
    let report = cuda_report("plan:200");
    report.host("cufftPlanMany").assert_verdict(Verdict::OneTime);
    assert!(report.host("cufftPlanMany").one_time >= 1200);
    report.assert_clean();
}

#[test]
fn the_preload_alone_gives_a_summary_and_one_report() {
    let lab = Lab::new();
    let outcome = lab.plan_loop(CUDA_LOSING_1200).same_as_native().succeeded();
    let report = outcome.report();
    let process = &report.processes[0];
    assert_eq!(process.ended, Ended::Exit);
    let name = format!("gputrack.step_loop.{}.{}.json", process.host, process.pid);
    assert_eq!(outcome.files(), [outcome.folder.join(&name)]);
    for text in ["GROWING", "cufftPlanMany", "1,200 B", "7.0.28", &name] {
        assert!(outcome.stderr.contains(text), "no {text} in:\n{}", outcome.stderr);
    }
    assert!(!outcome.stderr.contains('\x1b'), "colour went to a file");
}

#[test]
fn a_driver_gets_its_fixed_address_range() {
    let report = driver_report("init:200");
    report.host("cuInit").assert_one_time(152);
    report.assert_clean();
}

fn opencl_contexts(lab: &Lab, install: &str) -> Run {
    lab.run(lab.program("stand_ins/opencl.c", &format!("-L{install} -lOpenCL"))).args("context:200")
}

#[test]
fn libraries_from_two_installs_get_a_warning() {
    let lab = Lab::new();
    let run = opencl_contexts(&lab, OPENCL_SYSTEM);
    assert_eq!(run.report().warning(Warning::MIXED_INSTALL), None);

    let report = run.env("LD_LIBRARY_PATH", lab.path(OPENCL_SDK)).report();
    let warning = report.warning(Warning::MIXED_INSTALL).expect("a warning");
    for text in ["amd-sdk", "amd-system", "LD_LIBRARY_PATH"] {
        assert!(warning.message.contains(text), "no {text} in: {}", warning.message);
    }
}

#[test]
fn a_runtime_finds_every_real_time_signal_free() {
    let report = opencl_contexts(&Lab::new(), OPENCL_NEEDING_SIGNALS).report();
    report.host("clCreateContext").assert_one_time(68_056);
    report.assert_clean();
}

#[test]
fn the_drivers_start_up_is_charged_to_the_call_that_caused_it() {
    let report = cuda_report("free_null:199");
    assert_eq!(report.calls("cudaFree"), 200);
    assert_eq!(report.calls("cuInit"), 0, "nested calls are not counted");
    let start_up = report.host("cudaFree").assert_verdict(Verdict::OneTime).one_time;
    assert!((2 << 20..(2 << 20) + 32_768).contains(&start_up), "{start_up}");
    report.finding("cudaFree", Resource::Thread).assert_one_time(2);
    report.finding("cudaFree", Resource::Fd).assert_one_time(1);
    report.find("cudaFree", Kind::Thread, Resource::Host).expect("a row").assert_one_time(2 * 4096);
    assert!(report.library("cuda").path.ends_with("libcuda.so.1"));
    report.assert_clean();
}
