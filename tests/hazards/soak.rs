//! Races, by repetition. CI runs each briefly; scripts/soak runs them in full.

use crate::harness::{Lab, Outcome, ReportChecks};
use crate::subject::Counts;
use gputrack_ledger::{options, standby};
use gputrack_report::{Ended, Warning};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fs, thread};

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

/// Each free must find what its block was counted as, whenever that was made.
#[test]
fn standby_switches_among_threads_and_forks_and_leaves_no_block_behind() {
    let lab = Lab::with_libfoo();
    lab.plugin("");
    let run = lab.linked("soak.c").arg(size(100, 6250).to_string()).env(options::STANDBY, "1");
    let run = run.env(options::STANDBY_INTERVAL, "1");
    let has_ended = AtomicBool::new(false);
    let wake_all = || {
        let ledgers = fs::read_dir(lab.path("out")).into_iter().flatten().flatten();
        ledgers.for_each(|entry| _ = standby::wake(&entry.path()).is_ok());
    };
    let outcome = thread::scope(|scope| {
        scope.spawn(|| {
            while !has_ended.load(Relaxed) {
                wake_all();
                thread::sleep(Duration::from_millis(40));
            }
        });
        let outcome = run.env(options::OUT, lab.path("out")).watched();
        has_ended.store(true, Relaxed);
        Outcome { folder: lab.path("out"), ..outcome }
    });
    let reports = outcome.succeeded().reports();
    let parent = reports.iter().max_by_key(|report| report.calls("foo_churn")).unwrap();
    assert!(parent.processes[0].standby.as_ref().unwrap().stretches.len() > 1);
    assert!([0, 777].contains(&parent.kept("foo_give")), "{}", parent.listing());
    assert_eq!((parent.kept("foo_churn"), reports.len() as u64), (0, 1 + 16 * size(1, 7)));
    assert!(reports.iter().all(|it| it.warnings.iter().all(|it| it.code != Warning::INCOMPLETE)));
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
