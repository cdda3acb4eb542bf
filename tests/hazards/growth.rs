//! The ledger follows the work, and says what it lacks when it can't.

use crate::harness::{Lab, Outcome, ReportChecks, Run, permitted, unless_emulated};
use crate::subject::{Counts, report_of};
use gputrack_ledger::options;
use gputrack_report::{Ended, Warning};
use std::collections::BTreeSet;
use std::fs;

fn sizes(outcome: &Outcome) -> Vec<u64> {
    outcome.files().iter().map(|file| file.metadata().unwrap().len()).collect()
}

#[test]
fn a_small_worker_leaves_a_small_ledger() {
    let lab = Lab::with_libfoo();
    let outcome = lab.linked("growth.c").arg("small_worker:40").watched().succeeded();
    let sizes = sizes(&outcome);
    assert!(sizes.len() == 40 && sizes.iter().all(|&size| size <= 1_000_000), "{sizes:?}");
    assert!(outcome.ledgers().iter().all(|report| report.assert_leaks(30).apis.len() == 1));
}

#[test]
fn a_hundred_thousand_call_paths_are_all_kept_apart() {
    let lab = Lab::with_libfoo();
    let run =
        lab.linked("growth.c").args("new_path:100000 leak:100").env(options::KEEP_LEDGER, "1");
    let outcome = run.watched().succeeded();
    for report in outcome.all_reports() {
        assert_eq!(report.processes[0].ended, Ended::Exit);
        report.assert_leaks(100).assert_counts("foo_call_back", 100_000, 100_000 * 64);
    }
    let bytes = fs::read(&outcome.files()[1]).unwrap();
    let ledger = gputrack_ledger::parse(&bytes).unwrap();
    assert_eq!(ledger.sites.iter().filter(|site| site.counters.level == 16).count(), 100_000);
}

#[test]
fn two_hundred_kills_while_the_ledger_grows() {
    let lab = Lab::with_libfoo();
    let outcome = lab.linked("growth.c").arg("doomed_worker:200").watched().succeeded();
    let reports = outcome.ledgers();
    assert_eq!(reports.len(), 200);
    for report in reports {
        // Only the call that was cut short can be missing.
        let (calls, kept) = (report.calls("foo_call_back"), report.kept("foo_call_back"));
        assert!((calls.saturating_sub(1) * 64..=calls * 64).contains(&kept), "{calls}, {kept}");
        report.assert_leaks(1);
    }
    let stages: BTreeSet<_> = sizes(&outcome).into_iter().collect();
    assert!(stages.len() > 1 || crate::harness::is_emulated(), "{stages:?}");
}

#[test]
fn a_ledger_that_cannot_grow_costs_a_normal_exit_nothing_and_says_so_after_a_kill() {
    let cycles = "leak:100 no_larger_files:1 new_path:10000";
    report_of("growth.c", cycles).assert_leaks(100).assert_counts("foo_call_back", 10_000, 640_000);
    let lab = Lab::with_libfoo();
    let outcome = lab.linked("growth.c").args(cycles).arg("killed:1").same_as_native();
    let report = &outcome.ledgers()[0];
    report.assert_warns(Warning::INCOMPLETE, "could not grow (File too large");
    assert_eq!(report.kept("foo_leak"), 2400);
}

#[test]
fn a_full_table_of_sites_keeps_the_totals() {
    if unless_emulated("it takes a million calls") {
        let report = report_of("growth.c", "a_million_paths:1 leak:100");
        report.assert_warns(Warning::INCOMPLETE, "allocation sites is full at 983,6");
        assert_eq!((report.kept("foo_call_back"), report.kept("foo_leak")), (64_000_000, 2400));
    }
}

/// None where the test does not run as root.
fn as_root(lab: &Lab) -> Option<Run> {
    lab.open_to_all();
    let run = lab.linked("growth.c");
    (unless_emulated("a program that is started with exec is not emulated")
        && permitted(run.clone().args("become_nobody:1 exec_and_leak:1")))
    .then_some(run)
}

#[test]
fn run_has_the_report_of_a_program_that_drops_its_privileges() {
    let lab = Lab::with_libfoo();
    if as_root(&lab).is_none() {
        return;
    }
    for cycles in [
        "become_nobody:1 leak:100",
        "become_nobody:1 leak:100 bare_exit:1",
        "become_nobody:1 exec_and_leak:1",
        "leak:50 become_nobody:1 new_path:1000 leak:50",
    ] {
        let run = lab.watch(env!("CARGO_BIN_EXE_gputrack")).args("run ./growth").args(cycles);
        let outcome = run.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).native().succeeded();
        let report = outcome.report();
        assert!(report.assert_leaks(100).growing().next().is_some(), "{cycles}");
        assert_eq!(outcome.files().len(), 1, "{outcome:#?}");
        let was_scanned = report.host("foo_leak").reachability.is_some();
        assert_eq!(was_scanned, !cycles.contains("bare_exit"), "{cycles}");
    }
}

#[test]
fn under_a_bare_preload_it_says_what_it_could_not_write() {
    let lab = Lab::with_libfoo();
    if let Some(run) = as_root(&lab) {
        let outcome = run.args("become_nobody:1 leak:100 bare_exit:1").same_as_native();
        outcome.assert_says("no ledger could be kept");
    }
}
