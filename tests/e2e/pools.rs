//! Pools and start-up rise as leaks do, for a while, and are told from them.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use crate::subjects::cuda_report;
use gputrack_core::report::Resource::Handle;
use gputrack_core::report::{Owner, Verdict};
use gputrack_stubs::CUDA_LOSING_1200;

#[test]
fn a_pool_made_at_start_up_is_no_leak() {
    let report = cuda_report("forget_stream:32 forget_device:3 everything:200");
    report.assert_clean();
    let streams = report.finding("cudaStreamCreate", Handle).assert_verdict(Verdict::LevelledOff);
    assert_eq!(streams.one_time, 32);
    cuda_report("forget_event:32 free_null:2000").assert_clean();
}

/// The steps are those of PyTorch's all_reduce, whose events come back to their pool every 100 ms.
#[test]
fn a_pool_that_fills_in_fits_is_not_called_a_leak() {
    for runs in [[355, 354, 291, 0], [290, 289, 1260, 161], [792, 791, 1128, 2289]] {
        let cycles = ["grow_event_pool", "use_spare_event"].iter().cycle().zip(runs);
        let steps: Vec<String> = cycles.map(|(name, count)| format!("{name}:{count}")).collect();
        let report = cuda_report(&steps.join(" "));
        assert_eq!(report.growing().count(), 0, "{}", report.listing());
        let events = report.finding("cudaEventCreate", Handle);
        assert!(!events.assert_verdict(Verdict::Inconclusive).detail.contains("too few"));
    }
}

#[test]
fn calls_that_went_on_to_the_end_are_not_said_to_be_early() {
    let detail = |steps: &str| cuda_report(steps).finding("cudaEventCreate", Handle).detail.clone();
    let early = detail("forget_event:32 free_null:2000");
    assert_eq!(early, "rose over 32 calls that were made early in the run");
    let stragglers = "use_spare_event:1000 grow_event_pool:10 ".repeat(3);
    let late = detail(&format!("grow_event_pool:200 {stragglers}use_spare_event:100"));
    assert_eq!(late, "rose on 230 of 3,560 calls, mostly early in the run");
}

#[test]
fn handles_forgotten_with_recurring_or_brief_pauses_are_a_leak() {
    let epochs = "grow_event_pool:300 use_spare_event:200 ".repeat(6);
    for steps in [epochs.trim(), "grow_event_pool:1000 use_spare_event:100 grow_event_pool:1000"] {
        let report = cuda_report(steps);
        report.finding("cudaEventCreate", Handle).assert_owner(Owner::Application);
        report.host("cudaEventCreate").assert_verdict(Verdict::Growing);
    }
}

/// As in a framework's script that runs a model once.
#[test]
fn a_program_that_has_not_repeated_itself_yet_is_not_accused() {
    let lab = Lab::new();
    let run = lab.with_foo("foo/shapes.c", "foo/first_step.c", "");
    for (shape, calls, verdict) in [
        ("lazy_loading", "10 even", Verdict::Inconclusive),
        ("lazy_loading", "30 uneven", Verdict::Inconclusive),
        ("lazy_loading", "20 even", Verdict::Growing),
        ("lazy_loading", "300 uneven", Verdict::Growing),
        ("steady", "10 even", Verdict::Growing),
        ("steady", "20 uneven", Verdict::Growing),
    ] {
        let report = run.clone().arg(shape).args(calls).report();
        let finding = report.host(&format!("foo_{shape}"));
        assert_eq!(finding.verdict, verdict, "{calls}: {}", finding.line());
    }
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
