//! Races, by repetition. CI runs each briefly; scripts/soak runs them in full.

use crate::harness::{Lab, ReportChecks};
use crate::subject::Counts;
use gputrack_ledger::options;
use gputrack_report::Ended;
use std::{env, fs};

fn size(brief: u64, full: u64) -> u64 {
    if env::var_os("GPUTRACK_TEST_SOAK").is_some() { full } else { brief }
}

#[test]
fn sixteen_threads_with_dlopen_and_fork_are_counted_exactly() {
    // A round is 1,000 allocations on each thread.
    let (threads, rounds) = (16, size(50, 6250));
    let lab = Lab::with_libfoo();
    lab.plugin("");
    let outcome = lab.linked("soak.c").arg(rounds.to_string()).watched().succeeded();
    let mut reports = outcome.reports();
    reports.sort_by_key(|report| report.calls("foo_leak"));
    let parent = reports.pop().unwrap();
    parent.assert_leaks(threads * (rounds + rounds.div_ceil(100)));
    parent.assert_counts("foo_churn", threads * rounds, 0);
    parent.assert_counts("foo_give", threads * rounds * 100 + 1, 777);
    assert_eq!(parent.growing().count(), 1, "{}", parent.listing());
    assert_eq!(reports.len() as u64, threads * rounds.div_ceil(1000));
    for child in reports {
        child.assert_leaks(30);
    }
}

#[test]
fn dlopen_and_dlclose_from_a_constructors_threads_lose_no_call() {
    let lab = Lab::with_libfoo();
    lab.plugin("");
    lab.library("libracers.so", "hazards/racers.c", "");
    let run = lab.watch(lab.program("hazards/race.c", "-lracers")).env(options::NO_SCAN, "1");
    run.native().succeeded();
    for _ in 0..size(10, 1000) {
        run.report().assert_leaks(100);
    }
}

#[test]
fn a_kill_at_any_moment_leaves_a_readable_report() {
    let kills = size(10, 200);
    let lab = Lab::with_libfoo();
    let outcome = lab.linked("endings.c").arg(format!("kill_at_random:{kills}")).watched();
    let reports = outcome.ledgers();
    // They are too large to leave behind when the test fails.
    fs::remove_dir_all(outcome.succeeded().folder).unwrap();
    assert_eq!(reports.len() as u64, kills);
    for report in reports {
        assert_eq!(report.processes[0].ended, Ended::Abnormal);
        // Each of the two threads may have been in a call.
        let (calls, leaks) = (report.calls("foo_leak"), report.kept("foo_leak") / 24);
        assert!(leaks > 0 && (leaks..=leaks + 2).contains(&calls), "{calls}: {}", report.listing());
    }
}
