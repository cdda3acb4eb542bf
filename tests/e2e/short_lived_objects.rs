//! Counts are exact for handles and device memory from a place whose objects mostly die young.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run};
use gputrack_report::Resource::{Device, Handle};
use gputrack_report::{Finding, Kind, Owner, Report};
use gputrack_stubs::CUDA_LOSING_ONCE;

fn run(lab: &Lab, cycles: &str) -> Run {
    let flags = format!("-L{CUDA_LOSING_ONCE} -lcudart -pthread");
    lab.run(lab.program("stand_ins/young.c", &flags)).args(cycles)
}

fn report(cycles: &str) -> Report {
    run(&Lab::new(), cycles).report()
}

fn held(finding: &Finding) -> u64 {
    finding.curve.last().map_or(finding.one_time, |&(_, level)| level)
}

/// The device bytes and the events that are left.
fn left(report: &Report) -> (u64, u64) {
    let of = |api, resource| report.find(api, Kind::Call, resource).map_or(0, held);
    (of("cudaMalloc", Device), of("cudaEventCreate", Handle))
}

#[test]
fn those_that_are_released_leave_nothing() {
    let report = report("use:20000");
    report.assert_clean();
    assert_eq!((left(&report), report.calls("cudaMalloc")), ((0, 0), 20_000));
}

#[test]
fn a_leak_that_begins_later_is_exact() {
    let report = report("use:5000 forget:2000");
    assert_eq!(left(&report), (2000 * 3000, 2000));
    report.finding("cudaMalloc", Device).assert_grows(3000.0, 1.0).assert_owner(Owner::Application);
}

#[test]
fn a_rare_leak_is_exact() {
    let report = report("use_and_rarely_forget:20000");
    assert_eq!(left(&report), (40 * 3000, 40));
    report.finding("cudaEventCreate", Handle).assert_grows_about(1.0 / 500.0, 1e-9);
}

#[test]
fn another_thread_may_release_them() {
    for cycles in ["use:1000 free_on_another_thread:300", "swap_on_8_threads:1"] {
        let report = report(cycles);
        report.assert_clean();
        assert_eq!(left(&report), (0, 0), "{cycles}");
    }
    let report = report("swap_and_leak_on_8_threads:1");
    assert_eq!(left(&report), (800 * 1000, 0));
    report.finding("cudaMalloc", Device).assert_grows_about(10.0, 0.1);
}

#[test]
fn a_release_that_fails_releases_nothing() {
    assert_eq!(left(&report("use:1000 free_wrongly:200")), (200 * 3000, 0));
    assert_eq!(left(&report("use:1000 free_wrongly_and_rightly:200")), (0, 0));
}

#[test]
fn they_end_with_their_context() {
    let report = report("use:1000 forget_and_reset:200");
    report.assert_clean();
    assert_eq!(left(&report), (0, 0));
}

#[test]
fn many_threads_that_leak_together_are_counted_exactly() {
    let report = report("forget_on_64_threads:1");
    assert_eq!(left(&report), (0, 128_000));
    report.finding("cudaEventCreate", Handle).assert_grows_about(1.0, 0.01);
    report.host("cudaEventCreate").assert_grows_about(552.0, 0.01);
}

#[test]
fn what_an_idle_thread_holds_at_exit_is_counted() {
    assert_eq!(left(&report("leave_a_thread_holding:1")), (3 * 3000, 3));
}

#[test]
fn a_kill_loses_none() {
    let lab = Lab::new();
    let killed = |cycles: &str| {
        let folder = run(&lab, cycles).args("die:1").watched().folder;
        let read = lab.run(env!("CARGO_BIN_EXE_gputrack")).args("report --format json").arg(folder);
        left(&serde_json::from_str(&read.native().succeeded().stdout).unwrap())
    };
    assert_eq!(killed("forget:10"), (10 * 3000, 10));
    assert_eq!(killed("use:1000 forget:1000"), (1000 * 3000, 1000));
    assert_eq!(killed("use:1000 forget:40"), (40 * 3000, 40));
}
