//! Arguments, results and errno pass through a wrapped call unchanged.

use crate::harness::{FindingChecks, Lab, ReportChecks};

#[test]
fn every_kind_of_argument_and_result() {
    let lab = Lab::new();
    let run = lab.with_foo("binding/signatures_library.c", "binding/signatures.c", "-lfoo");
    let outcome = run.same_as_native().succeeded();
    assert!(outcome.stdout.starts_with("errno 1000 2000\n"));

    let report = outcome.report();
    for name in ["many", "variadic", "reverse", "pair", "point", "third", "swap_errno"] {
        report.host(&format!("foo_{name}")).assert_grows(8.0, 1.0);
    }
}

#[test]
fn the_same_where_a_call_allocates_nothing() {
    let lab = Lab::new();
    let run = lab.with_foo("binding/signatures_library.c", "binding/signatures.c", "-lfoo");
    lab.library("libfoo.so", "binding/signatures_library.c", "-DKEEP_NOTHING");
    let report = run.same_as_native().succeeded().report();
    assert_eq!(Vec::from_iter(report.apis.iter().map(|api| api.calls)), [50; 7]);
    assert_eq!(report.growing().count(), 0);
}
