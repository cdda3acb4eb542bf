//! The program's state is its own, and the shim's holds when it is used from all sides at once.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run};
use crate::subject::{Counts, undisturbed};
use gputrack_report::{Report, Stack};

fn state(lab: &Lab) -> Run {
    lab.watch(lab.program("hazards/state.c", "-lfoo -lm"))
}

fn heap_samples(report: &Report) -> Vec<bool> {
    report.processes[0].totals.iter().map(|sample| sample.heap.is_some()).collect()
}

#[test]
fn floating_point_traps_flags_and_rounding_are_left_as_they_were() {
    let lab = Lab::with_libfoo();
    let run = state(&lab).arg("print_at_the_very_end:1");
    let rates = ["", "trap:1", "trap_inexact:1", "round_up:1 raise_a_flag:1"].map(|setting| {
        let report = undisturbed(&run.clone().args(setting).arg("leak_rarely:1000"));
        report.host("foo_call_back").assert_grows_about(88.0, 0.01).per_call
    });
    assert_eq!(rates, [rates[0]; 4]);
}

#[test]
fn a_blocked_signal_costs_no_heap_sample() {
    let lab = Lab::with_libfoo();
    let samples = heap_samples(&undisturbed(&state(&lab).args("block_a_signal:1 leak:100")));
    assert!(samples.len() > 1 && !samples.contains(&false), "{samples:?}");
}

/// The code that it interrupted may hold malloc's lock.
#[test]
fn the_heap_is_not_sampled_from_a_signal_handler() {
    let lab = Lab::with_libfoo();
    let samples = heap_samples(&undisturbed(&state(&lab).arg("leak_from_a_handler:100")));
    let (at_exit, in_handler) = samples.split_last().unwrap();
    assert!(*at_exit && !in_handler.is_empty() && !in_handler.contains(&true), "{samples:?}");
}

#[test]
fn a_thousand_forks_in_a_signal_handler() {
    let lab = Lab::with_libfoo();
    let run = lab.linked("handler_forks.c");
    for cycles in ["fork_and_go:1000", "second_thread:1 fork_and_go:1000"] {
        let reports = run.clone().args(cycles).watched().succeeded().reports();
        let parent = reports.iter().find(|report| report.calls("foo_leak") > 0).unwrap();
        assert!(parent.assert_leaks(1000).kept("foo_give") <= 500 * 64, "{}", parent.listing());
    }
}

#[test]
fn a_child_of_a_signal_handler_has_a_report_of_its_own() {
    let lab = Lab::with_libfoo();
    let reports =
        lab.linked("handler_forks.c").arg("fork_and_leak:100").watched().succeeded().reports();
    let (parents, children): (Vec<_>, Vec<_>) =
        reports.iter().partition(|report| report.calls("foo_leak") == 100);
    assert_eq!((parents.len(), children.len()), (1, 100));
    for child in children {
        assert!(child.assert_leaks(30).calls("foo_give") <= 1, "{:?}", child.apis);
    }
}

#[test]
fn what_a_running_thread_frees_during_exit_counts_as_kept_until_then() {
    let lab = Lab::with_libfoo();
    let run = lab.linked("exit_race.c").arg("exit_beside_a_thread:1");
    let with_both = 201 * 48 + 200 + 3999 * 64;
    for delay in (0..2000).step_by(100) {
        let report = run.clone().env("DELAY", delay.to_string()).report();
        assert_eq!(report.kept("foo_call_back"), with_both, "after {delay} µs");
    }
}

#[test]
fn a_library_at_a_freed_address_has_its_own_frames_and_sites() {
    let lab = Lab::with_libfoo();
    for (name, spare) in [("libplugin.so", 3), ("libother.so", 11)] {
        lab.library(name, "hazards/replaced.c", &format!("-lfoo -DSPARE={spare}"));
    }
    let run = lab.watch(lab.program("hazards/loading.c", ""));
    let report = undisturbed(&run.args("keep_foo:1 both_plugins:50"));
    let stacks = &report.host("foo_call_back").stacks;
    for (plugin, kept) in [("libplugin.so", 150), ("libother.so", 550)] {
        let in_plugin = |stack: &&Stack| {
            stack.frames[0].module.as_ref().is_some_and(|module| module.ends_with(plugin))
        };
        let user =
            |stack: &Stack| (stack.frames[1].function.clone().unwrap_or_default(), stack.kept);
        let mut users: Vec<_> = stacks.iter().filter(in_plugin).map(user).collect();
        users.sort();
        assert_eq!(users, [("first_user".into(), kept), ("second_user".into(), kept)], "{plugin}");
    }
}

#[test]
fn a_library_that_comes_back_at_another_address_keeps_its_sites() {
    let lab = Lab::with_libfoo();
    lab.library("libplugin.so", "hazards/replaced.c", "-lfoo -DSPARE=3");
    let run = lab.watch(lab.program("hazards/loading.c", ""));
    let report = undisturbed(&run.args("keep_foo:1 moving_plugin:50"));
    let stacks = &report.host("foo_call_back").assert_grows(51.0, 3.0).stacks;
    assert_eq!(stacks.iter().map(|stack| stack.kept).collect::<Vec<_>>(), [4000, 800, 150, 150]);
}
