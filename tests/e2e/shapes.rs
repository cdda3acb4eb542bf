//! Each way that kept memory develops gets its verdict, through a real process.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use crate::subjects::foo_report;
use gputrack_report::{Finding, Verdict};

const SHAPES: &str = "foo/shapes.c";
/// What every shape keeps on its first call.
const START_UP: u64 = 4 << 20;

#[track_caller]
fn after(calls: u64, shape: &str) -> Finding {
    foo_report(SHAPES, calls, shape).host(&format!("foo_{shape}")).clone()
}

#[test]
fn one_byte_per_call_beside_a_large_start_up() {
    assert_eq!(after(1000, "one_byte").assert_grows(1.0, 1.0).one_time, START_UP);
}

#[test]
fn twenty_calls_are_enough() {
    after(20, "steady").assert_grows(16.0, 1.0);
}

#[test]
fn a_long_run_keeps_the_exact_rate() {
    after(300_000, "steady").assert_grows(16.0, 1.0);
}

#[test]
fn random_sizes_give_their_mean() {
    after(2000, "random_sizes").assert_grows_about(100.0, 0.1);
}

#[test]
fn every_tenth_call() {
    after(1000, "every_tenth").assert_grows_about(10.0, 0.02);
}

#[test]
fn only_from_mid_run() {
    after(1000, "from_mid_run").assert_grows_about(64.0, 0.02);
}

#[test]
fn a_block_that_doubles() {
    for shape in ["doubling", "doubling_by_copy"] {
        // 8 B an item, in a block that is between half full and full.
        after(3000, shape).assert_grows_about(12.0, 0.4);
    }
}

#[test]
fn growth_that_a_destructor_frees() {
    let finding = after(1000, "freed_at_exit");
    assert_eq!(finding.assert_grows(48.0, 1.0).freed_by.as_deref(), Some("exit"));
}

#[test]
fn caches_level_off() {
    for shape in ["filling_cache", "evicting_cache", "filling_cache_and_scattered"] {
        let finding = after(1000, shape);
        assert_eq!(finding.assert_verdict(Verdict::LevelledOff).per_call, 0.0);
        assert!(finding.one_time >= START_UP + 100 * 500, "{}", finding.line());
    }
    after(1000, "noisy_cache").assert_verdict(Verdict::LevelledOff);
}

#[test]
fn lost_blocks_are_a_leak_though_they_stopped_coming() {
    let finding = after(1000, "early_phase");
    assert_eq!(
        (finding.assert_grows(500.0, 1.0).total(), &*finding.detail),
        (50_000, "until call 100 of 1,000")
    );
}

#[test]
fn a_flushed_buffer_does_not_grow_wherever_the_run_ends() {
    let lab = Lab::new();
    let run = lab.repeat(SHAPES);
    for calls in [200, 201, 230, 250, 299, 300, 1099] {
        run.clone().args(&format!("1 {calls} flushed")).report().assert_clean();
    }
}

#[test]
fn late_frees_by_a_worker_do_not_grow() {
    foo_report(SHAPES, 1000, "freed_late").assert_clean();
}

#[test]
fn a_few_scattered_allocations_are_one_time() {
    after(1000, "scattered").assert_one_time(START_UP + (4 << 20));
}

#[test]
fn a_single_call_is_one_time() {
    after(1, "steady").assert_one_time(START_UP + 16);
}

#[test]
fn three_calls_are_inconclusive() {
    let finding = after(3, "steady");
    assert!(finding.assert_verdict(Verdict::Inconclusive).calls_needed > Some(3));
}

#[test]
fn a_small_leak_is_found_beside_another_shape() {
    for other in ["noisy_cache", "flushed", "scattered"] {
        after(1050, &format!("steady_and_{other}")).assert_grows(16.0, 1.0);
    }
    after(1000, "steady_and_every_tenth").assert_grows_about(26.0, 0.02);
}

#[test]
fn from_several_threads() {
    let lab = Lab::new();
    let report = lab.repeat(SHAPES).args("4 20000 steady random_sizes evicting_cache").report();
    report.host("foo_steady").assert_grows_about(16.0, 0.02);
    report.host("foo_random_sizes").assert_grows_about(100.0, 0.1);
    report.host("foo_evicting_cache").assert_verdict(Verdict::LevelledOff);
}
