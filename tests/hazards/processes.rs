//! A child never changes its parent's figures, and has its own report if it calls the GPU.

use crate::harness::{Lab, Outcome, ReportChecks, available, source, unless_emulated};
use crate::subject::{Counts, report_of};
use gputrack_ledger::options;
use gputrack_report::{Ended, Report};

/// The parent leaks 50 times and each child 30. Returns the parent's report.
#[track_caller]
fn assert_apart(outcome: &Outcome, children: usize) -> Report {
    let mut reports = outcome.all_reports();
    assert_eq!(reports.len(), children + 1, "{outcome:#?}");
    reports.sort_by_key(|report| report.calls("foo_leak"));
    let parent = reports.pop().unwrap();
    parent.assert_leaks(50);
    for child in reports {
        assert_eq!(child.assert_leaks(30).apis.len(), 1);
    }
    parent
}

#[track_caller]
fn with_children(cycle: &str, children: usize) -> Report {
    let lab = Lab::with_libfoo();
    let run = lab.linked("processes.c").args(&format!("leak:25 {cycle}:1 leak:25"));
    assert_apart(&run.same_as_native().succeeded(), children)
}

#[test]
fn fork_while_other_threads_are_in_calls() {
    assert_eq!(with_children("fork_among_threads", 10).kept("foo_churn"), 0);
}

#[test]
fn fork_inside_a_call() {
    with_children("fork_in_call", 1).assert_counts("foo_call_back", 1, 48);
}

#[test]
fn fork_without_handlers() {
    if unless_emulated("qemu ignores MADV_WIPEONFORK") {
        with_children("bare_fork", 1);
    }
}

#[test]
fn a_child_that_only_frees_changes_nothing_and_leaves_nothing() {
    report_of("processes.c", "child_frees:20").assert_counts("foo_give", 20, 20 * 500);
}

#[test]
fn vfork_posix_spawn_and_system() {
    if available("/bin/sh") {
        for cycle in ["vfork_exec", "spawn", "shell"] {
            with_children(cycle, 1);
        }
        with_children("vfork_in_call", 1).assert_counts("foo_call_back", 1, 48);
    }
}

#[test]
fn a_vfork_child_that_calls_exit_does_not_end_its_parents_recording() {
    let lab = Lab::with_libfoo();
    for cycles in ["vfork_exit:1 leak:50", "leak:25 vfork_exit:1 leak:25"] {
        let outcome = lab.linked("processes.c").args(cycles).same_as_native().succeeded();
        assert_apart(&outcome, 0);
    }
}

#[test]
fn exec_leaves_a_report_of_each_program() {
    if unless_emulated("a program that is started with exec is not emulated") {
        let lab = Lab::with_libfoo();
        let outcome = lab.linked("processes.c").args("leak:50 exec:1").same_as_native();
        assert_eq!(assert_apart(&outcome, 1).processes[0].ended, Ended::Abnormal);
    }
}

#[test]
fn a_daemon() {
    with_children("daemonise", 1);
}

#[test]
fn a_relative_folder_is_where_the_program_started() {
    let lab = Lab::with_libfoo();
    let run = lab.linked("processes.c").args("move:1 leak:50").env(options::OUT, "reports");
    let outcome = Outcome { folder: lab.path("reports"), ..run.same_as_native().succeeded() };
    outcome.report().assert_leaks(50);
}

#[test]
fn python_multiprocessing() {
    if available("/usr/bin/python3") {
        let lab = Lab::with_libfoo();
        for method in ["fork", "spawn", "forkserver"] {
            let run = lab.watch("/usr/bin/python3").arg(source("hazards/pool.py")).arg(method);
            assert_apart(&run.same_as_native().succeeded(), 2);
        }
    }
}
