//! Counts are exact at a site whose blocks outlive their call, and mostly come back soon.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use crate::subjects::foo_report;

const LENDING: &str = "foo/lending.c";

#[test]
fn blocks_that_come_back_leave_no_finding() {
    for taker in ["take_back", "take_back_on_another_thread"] {
        let report = foo_report(LENDING, 2000, &format!("lend {taker}"));
        assert!(
            report.findings.iter().all(|row| row.key.api != "foo_lend"),
            "{}",
            report.listing()
        );
    }
}

#[test]
fn a_leak_that_begins_later_is_exact() {
    let report = foo_report(LENDING, 7000, "lend take_back_until_5000");
    let finding = report.host("foo_lend").assert_grows(72.0, 1.0);
    assert_eq!((finding.one_time, finding.curve.last()), (0, Some(&(7000, 2000 * 72))));
}

#[test]
fn a_rare_leak_is_exact() {
    let report = foo_report(LENDING, 10_000, "lend take_back_most");
    let finding = report.host("foo_lend").assert_grows_about(72.0 / 500.0, 1e-9);
    assert_eq!(finding.curve.last(), Some(&(10_000, 20 * 72)));
}

#[test]
fn what_an_idle_thread_holds_at_exit_is_counted() {
    let report = Lab::new().with_foo(LENDING, "foo/idle_borrower.c", "").report();
    assert_eq!(report.host("foo_lend").one_time, 3 * 72);
}

#[test]
fn calls_that_keep_and_free_thousands_are_exact() {
    let report = foo_report(LENDING, 30, "lend_many take_back_all_but_ten");
    let finding = report.host("foo_lend_many").assert_grows(320.0, 10.0);
    assert_eq!(finding.curve.last(), Some(&(30, 30 * 320)));
}
