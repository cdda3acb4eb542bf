//! Calls that the trampoline counts by itself, and that have no context until they need one.

use crate::harness::{Lab, ReportChecks};
use crate::subject::{Counts, report_of, undisturbed};

#[test]
fn one_that_is_jumped_out_of_is_over_and_one_inside_it_is_not_counted() {
    let lab = Lab::with_libfoo();
    let run = lab.linked("plain_calls.cpp");
    for way in ["exception", "longjmp", "own_jump", "nesting"] {
        eprintln!("{way}");
        let report = undisturbed(&run.clone().arg(way));
        let counts =
            ["foo_leak", "foo_only_call_back"].map(|api| (report.calls(api), report.kept(api)));
        assert_eq!((counts, report.has_gap()), ([(10, 240), (1010, 0)], way == "own_jump"));
    }
}

#[test]
fn a_child_that_is_forked_in_one_counts_its_own() {
    let lab = Lab::with_libfoo();
    let outcome = lab.linked("plain_calls.cpp").arg("fork").same_as_native().succeeded();
    outcome.report().assert_leaks(10).assert_counts("foo_only_call_back", 1010, 0);
    let calls = outcome.ledgers().into_iter().map(|child| child.calls("foo_only_call_back"));
    assert_eq!(Vec::from_iter(calls), [1000; 10]);
}

#[test]
fn threads_that_share_a_stripe_lose_no_count() {
    let report = report_of("plain_calls.cpp", "crowd");
    report.assert_leaks(100).assert_counts("foo_only_call_back", 1000 + 100 * 50_000, 0);
}
