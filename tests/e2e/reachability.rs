//! Whether anything still points to the growing blocks at exit.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run};
use crate::subjects::foo_report;
use gputrack_ledger::options;
use gputrack_report::Reachability::{Lost, StillReferenced};
use gputrack_report::Resource::{Device, Handle};
use gputrack_report::{Owner, Report, Verdict};
use gputrack_stubs::CUDA_LOSING_1200;

#[test]
fn lost_and_referenced_blocks_in_one_process() {
    let report = foo_report("foo/allocators.c", 200, "malloc loses_a_ring lists points_inside");
    for (api, expected) in [
        ("foo_malloc", Lost),
        ("foo_loses_a_ring", Lost),
        ("foo_lists", StillReferenced),
        ("foo_points_inside", StillReferenced),
    ] {
        assert_eq!(report.host(api).reachability, Some(expected), "{api}");
    }
}

#[test]
fn the_scan_passes_over_the_device_range_and_can_be_switched_off() {
    let lab = Lab::new();
    let run = lab.plan_loop(CUDA_LOSING_1200);
    assert_eq!(run.report().host("cufftPlanMany").reachability, Some(Lost));
    assert_eq!(run.env(options::NO_SCAN, "1").report().host("cufftPlanMany").reachability, None);
}

fn model(lab: &Lab) -> Run {
    lab.library("libcudart.so", "stand_ins/launching_runtime.c", "");
    lab.run(lab.program("stand_ins/model.c", "-lcudart"))
}

#[track_caller]
pub fn assert_nothing_lost(report: &Report) {
    report.assert_clean();
    let is_lost = report.findings.iter().any(|finding| finding.reachability == Some(Lost));
    assert!(!is_lost, "something is lost:\n{}", report.listing());
}

#[test]
fn objects_that_were_used_to_the_end_are_not_lost() {
    let lab = Lab::new();
    let model = model(&lab);
    for work in ["copy 1 30", "copy 1 5000", "launch 1 30", "launch 1 5000"] {
        let report = model.clone().args(work).report();
        assert_nothing_lost(&report);
        assert!(report.findings.iter().all(|it| it.verdict != Verdict::Inconclusive), "{work}");
        assert_eq!(report.finding("cudaMalloc", Device).one_time, 64 << 20);
    }
}

#[test]
fn objects_that_were_never_used_or_were_replaced_are_lost() {
    let lab = Lab::new();
    let model = model(&lab);
    for work in ["idle 1 5000", "launch 3 500", "copy 20 50"] {
        let report = model.clone().args(work).report();
        for (api, resource) in [("cudaMalloc", Device), ("cudaEventCreate", Handle)] {
            let finding = report.finding(api, resource).assert_owner(Owner::Application);
            assert_eq!(finding.reachability, Some(Lost), "{work}");
        }
    }
}
