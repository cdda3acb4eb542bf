//! HIP, hipFFT, rocFFT and Level Zero, on stand-ins.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use gputrack_report::Resource::{Device, Handle};
use gputrack_report::{Owner, Report};
use gputrack_stubs::{LEVEL_ZERO, ROCM};

#[track_caller]
fn hip(cycles: &str) -> Report {
    let lab = Lab::new();
    let flags = format!("-L{ROCM} -lhipfft -lrocfft -lamdhip64");
    lab.run(lab.program("stand_ins/hip.c", &flags)).args(cycles).report()
}

#[test]
fn hip_memory() {
    hip("everything:200").assert_clean();
    let report = hip("forget_memory:200");
    report.finding("hipMalloc", Device).assert_grows(1000.0, 1.0).assert_owner(Owner::Application);
    assert_eq!(report.library("hip").version.as_deref(), Some("6.2.60204"));
}

#[test]
fn hip_functions_reached_by_address() {
    let report = hip("forget_event_by_address:200");
    report.host("hipEventCreate").assert_grows(128.0, 1.0).assert_owner(Owner::Application);
    report.finding("hipEventCreate", Handle).assert_grows_about(1.0, 1e-9);
}

#[test]
fn a_leak_in_rocfft_is_charged_to_the_outermost_call() {
    let report = hip("hipfft_plan:200");
    report.host("hipfftPlan1d").assert_grows(96.0, 1.0).assert_owner(Owner::Library);
    assert_eq!(report.calls("rocfft_plan_create"), 0);

    hip("rocfft:200").host("rocfft_plan_create").assert_grows(96.0, 1.0);
}

#[test]
fn forgotten_hipfft_plans() {
    let report = hip("forget_hipfft_plan:200");
    report.finding("hipfftPlan1d", Device).assert_grows(512.0, 1.0);
    report.finding("hipfftPlan1d", Handle).assert_grows_about(1.0, 1e-9);
    for finding in report.growing() {
        finding.assert_owner(Owner::Application);
    }
}

#[test]
fn level_zero_and_its_extension_functions() {
    let lab = Lab::new();
    let program = lab.program("stand_ins/level_zero.c", &format!("-L{LEVEL_ZERO} -lze_loader"));
    let report = lab.run(program).args("start:1 extension:200 forget_context:200").report();
    report.host("zeInit").assert_one_time(1024);
    report.host("zexDriverImportExternalPointer").assert_grows(48.0, 1.0);
    assert_ne!(report.host("zeContextCreate").assert_grows(512.0, 1.0).owner, Owner::Library);
}
