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
fn a_filter_that_forbids_nothing_needed_costs_nothing() {
    for filter in ["no_membarrier", "no_ptrace"] {
        let Some((_lab, outcome)) = confined(filter) else { return };
        outcome.report().assert_leaks(100).assert_counts("foo_call_back", 1000, 64_000);
    }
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
