//! Pools and start-up rise as leaks do, for a while, and are told from them.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use crate::subjects::cuda_report;
use gputrack_report::Resource::{Device, Handle};
use gputrack_report::{Owner, Reachability, Verdict};
use gputrack_stubs::CUDA_LOSING_1200;

#[test]
fn a_pool_made_at_start_up_is_no_leak() {
    let report = cuda_report("hold_stream:32 forget_device:3 everything:200");
    report.assert_clean();
    let streams = report.finding("cudaStreamCreate", Handle).assert_verdict(Verdict::LevelledOff);
    assert_eq!(streams.one_time, 32);
    cuda_report("hold_event:32 free_null:2000").assert_clean();
}

#[test]
fn the_same_objects_are_a_leak_once_they_are_lost() {
    let report = cuda_report("forget_event:32 forget_device:30 free_null:2000");
    let events = report.finding("cudaEventCreate", Handle).assert_grows(1.0, 1.0);
    assert_eq!(
        events.assert_owner(Owner::Application).detail,
        "until its last call, which was GPU call 33 of 2,063"
    );
    assert_eq!(events.reachability, Some(Reachability::Lost));
    assert_eq!(report.finding("cudaMalloc", Device).assert_grows(1000.0, 1.0).total(), 30_000);
}

#[test]
fn one_more_handle_on_each_step_is_growth_though_teardown_releases_them() {
    let report = cuda_report("open_event_and_work:500 close_event:500");
    let events = report.finding("cudaEventCreate", Handle).assert_grows(1.0, 1.0);
    assert_eq!(events.freed_by.as_deref(), Some("cudaEventDestroy"));
    cuda_report("open_event_and_work:500 close_event:500 free_null:1000").assert_clean();
}

#[test]
fn handles_held_with_recurring_or_brief_pauses_are_a_leak() {
    let epochs = "grow_event_pool:300 use_spare_event:200 ".repeat(6);
    for steps in [epochs.trim(), "grow_event_pool:1000 use_spare_event:100 grow_event_pool:1000"] {
        let report = cuda_report(steps);
        report.finding("cudaEventCreate", Handle).assert_owner(Owner::Application);
        report.host("cudaEventCreate").assert_verdict(Verdict::Growing);
    }
}

#[test]
fn kernels_that_are_loaded_once_each_are_start_up_and_hide_no_leak() {
    let lab = Lab::new();
    lab.library("libcudart.so", "stand_ins/lazy_runtime.c", "");
    let run = lab.run(lab.program("stand_ins/test_suite.c", "-lcudart"));
    run.clone().arg("1").report().host("cudaLaunchKernel").assert_verdict(Verdict::OneTime);
    run.arg("2").env("LEAK", "1").report().host("cudaLaunchKernel").assert_grows(16.0, 1.0);
}

#[test]
fn the_drivers_records_of_start_ups_allocations_are_not_its_leak() {
    let report = cuda_report("allocate_weights:40 free_null:250");
    report.assert_clean();
    report.host("cudaMalloc").assert_verdict(Verdict::LevelledOff);
}

#[test]
fn a_leak_in_an_early_phase_is_still_a_leak() {
    let lab = Lab::new();
    let report = lab.cuda(CUDA_LOSING_1200).args("plan:50 free_null:20000").report();
    report.host("cufftPlanMany").assert_grows(1200.0, 6.0).assert_owner(Owner::Library);
}

#[test]
fn a_slab_that_grew_for_a_batch_of_handles_is_not_called_a_leak() {
    let lab = Lab::new();
    lab.library("libcudart.so", "stand_ins/slab_runtime.c", "");
    let run = lab.run(
        lab.program("stand_ins/event_batch.c", &format!("-L{} -lcudart", lab.path("").display())),
    );
    run.report().host("cudaEventCreate").assert_verdict(Verdict::Inconclusive);
}
