//! Whether anything still points to the growing blocks at exit.

use crate::harness::{Lab, ReportChecks};
use crate::subjects::foo_report;
use gputrack_ledger::options;
use gputrack_report::Reachability::{Lost, StillReferenced};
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
