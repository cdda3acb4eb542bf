//! Handles are counted, and decide whose leak it is.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use crate::subjects::{cuda_report, driver_report};
use gputrack_report::Resource::{Device, Handle};
use gputrack_report::{Kind, Owner, Report, Verdict};
use gputrack_stubs::CUDA_LOSING_1200;

/// One handle per call of `api` is the application's, and so is the host memory that it pins.
#[track_caller]
fn assert_forgotten(report: &Report, api: &str, handle_type: &str) {
    let handles = report.finding(api, Handle);
    handles.assert_grows_about(1.0, 1e-9).assert_owner(Owner::Application);
    assert_eq!(handles.key.handle_type.as_deref(), Some(handle_type));
    let memory = report.host(api).assert_owner(Owner::Application);
    assert_eq!(memory.caused_by.as_ref(), Some(&handles.key));
}

#[test]
fn creating_and_destroying_everything_is_clean() {
    let report = cuda_report("everything:200");
    report.assert_clean();
    for api in ["cudaEventCreate", "cudaStreamCreate", "cudaMalloc", "cudaMallocAsync"] {
        assert!(report.findings.iter().all(|row| row.key.api != api), "{}", report.listing());
    }
}

#[test]
fn forgotten_events() {
    let report = cuda_report("forget_event:200");
    assert_forgotten(&report, "cudaEventCreate", "event");
    report.host("cudaEventCreate").assert_grows(552.0, 3.0);
    assert_eq!(report.growing().count(), 2, "the driver's event is no second finding");

    let evidence = report.finding("cudaEventCreate", Handle).evidence.as_deref().unwrap();
    assert!(evidence.contains("200 events") && evidence.contains("cuda.c:"), "{evidence}");
}

#[test]
fn forgotten_streams() {
    assert_forgotten(&cuda_report("forget_stream:200"), "cudaStreamCreate", "stream");
}

#[test]
fn forgotten_contexts() {
    assert_forgotten(&driver_report("forget_context:200"), "cuCtxCreate", "context");
}

#[test]
fn forgotten_plans_pin_the_work_areas_that_the_library_allocated() {
    let report = cuda_report("forget_plan:200");
    assert_forgotten(&report, "cufftPlanMany", "plan");
    let work_areas = report.finding("cufftPlanMany", Device).assert_grows(65_536.0, 1.0);
    work_areas.assert_owner(Owner::Application);
    assert_eq!(work_areas.caused_by.as_ref(), Some(&report.finding("cufftPlanMany", Handle).key));
}

#[test]
fn a_plan_that_is_overwritten() {
    let report = cuda_report("overwrite_plan:200");
    assert_forgotten(&report, "cufftCreate", "plan");
    report.host("cufftCreate").assert_grows(6320.0, 1.0);
    assert!(report.growing().all(|row| row.key.api == "cufftCreate"), "{}", report.listing());
}

#[test]
fn failed_calls_create_nothing() {
    let report = cuda_report("fail:200");
    report.assert_clean();
    assert_eq!(report.find("cudaMalloc", Kind::Call, Device), None);
    assert_eq!(report.find("cufftPlanMany", Kind::Call, Device), None);
}

#[test]
fn handles_in_use_and_then_destroyed_are_returned() {
    let report = cuda_report("open_event:500 close_event:500");
    report.finding("cudaEventCreate", Handle).assert_verdict(Verdict::Returned);
    report.host("cudaEventCreate").assert_verdict(Verdict::Returned);
}

#[test]
fn growth_that_a_final_reset_frees_is_still_growth() {
    let report = cuda_report("forget_event:200 reset:1");
    assert_forgotten(&report, "cudaEventCreate", "event");
    for finding in report.growing() {
        assert_eq!(finding.freed_by.as_deref(), Some("cudaDeviceReset"), "{}", finding.line());
    }
}

#[test]
fn a_context_takes_its_objects_with_it() {
    driver_report("use_context:200").assert_clean();
}

#[test]
fn a_steady_number_of_open_handles_leaves_a_leak_with_the_library() {
    let lab = Lab::new();
    let report = lab.cuda(CUDA_LOSING_1200).args("open_event:3 plan:200").report();
    let leak = report.host("cufftPlanMany").assert_grows(1200.0, 6.0).assert_owner(Owner::Library);
    assert_eq!(leak.caused_by, None);
    assert!(leak.evidence.as_ref().is_some_and(|text| text.contains("200 plans")), "{leak:?}");
}

#[test]
fn handles_that_mostly_stay_open_are_not_said_to_be_destroyed() {
    let lab = Lab::new();
    let evidence = |cycles| {
        let report = lab.cuda(CUDA_LOSING_1200).args(cycles).report();
        report.host("cufftPlanMany").assert_owner(Owner::Library).evidence.clone().unwrap()
    };
    let cycled = evidence("forget_plan:2 plan:200");
    assert!(cycled.starts_with("all but 2 of 202 plans were destroyed;"), "{cycled}");
    let open = evidence("forget_plan:2 plan_too_large:200");
    assert!(open.starts_with("none of the application's objects pile up;"), "{open}");
}

#[test]
fn a_library_leak_beside_an_application_bug_is_not_put_on_the_application() {
    let lab = Lab::new();
    let report = lab.cuda(CUDA_LOSING_1200).args("free_null:1 plan_and_forget_event:200").report();
    assert_forgotten(&report, "cudaEventCreate", "event");
    report.host("cufftPlanMany").assert_grows(1200.0, 6.0).assert_owner(Owner::Library);
}
