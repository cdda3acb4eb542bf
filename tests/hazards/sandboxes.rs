//! A seccomp filter that the program lives with must not kill it because it is watched.

use crate::harness::{Lab, Outcome, ReportChecks, unless_emulated};
use crate::subject::Counts;
use gputrack_report::Warning;

fn confined(filter: &str) -> Option<(Lab, Outcome)> {
    unless_emulated("qemu refuses seccomp filters").then(|| {
        let lab = Lab::with_libfoo();
        let run = lab.linked("sandbox.c").args(&format!("set_up:1 leak:50 {filter}:1 work:1"));
        let outcome = run.same_as_native().succeeded();
        (lab, outcome)
    })
}

#[test]
fn without_openat_the_ledger_is_whole_and_is_left_to_be_read() {
    let Some((_lab, outcome)) = confined("no_openat") else { return };
    outcome.assert_says("`gputrack report` reads");
    outcome.ledgers()[0].assert_leaks(100).assert_counts("foo_call_back", 1000, 64_000);
}

#[test]
fn run_checks_a_process_that_is_confined_before_its_first_call() {
    if !unless_emulated("qemu refuses seccomp filters") {
        return;
    }
    let lab = Lab::with_libfoo();
    lab.linked("sandbox.c");
    let run = lab
        .watch(env!("CARGO_BIN_EXE_gputrack"))
        .args("run --check ./sandbox set_up:1 no_openat:1");
    let run = run.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let leaking = run.clone().args("leak:50 work:1").native();
    assert_eq!(leaking.status.code(), Some(1), "{leaking:#?}");
    leaking.report().assert_leaks(100);
    let idle = run.native();
    idle.assert_says("no GPU call was seen");
    assert!(idle.files().is_empty(), "{idle:#?}");
}

#[test]
fn a_filter_that_forbids_nothing_needed_costs_nothing() {
    for filter in ["no_membarrier", "no_ptrace"] {
        let Some((_lab, outcome)) = confined(filter) else { return };
        outcome.report().assert_leaks(100).assert_counts("foo_call_back", 1000, 64_000);
    }
}

#[test]
fn nor_does_one_that_is_inherited_and_kills_for_unusual_calls() {
    let Some((_lab, outcome)) = confined("inherit_a_filter") else { return };
    outcome.report().assert_leaks(100).assert_counts("foo_call_back", 1000, 64_000);
}

#[test]
fn a_filter_that_allows_next_to_nothing_is_warned_of() {
    for (filter, words) in [("only_the_heap", "seccomp"), ("only_memory", "could not grow")] {
        let Some((_lab, outcome)) = confined(filter) else { return };
        assert!(
            outcome.ledgers()[0].assert_warns(Warning::INCOMPLETE, words).calls("foo_leak") >= 50
        );
    }
}

#[test]
fn no_single_system_call_is_needed_that_the_program_can_do_without() {
    if unless_emulated("qemu refuses seccomp filters") {
        let lab = Lab::with_libfoo();
        assert_eq!(lab.linked("sandbox.c").arg("forbid_each:1").watched().succeeded().stdout, "");
    }
}
