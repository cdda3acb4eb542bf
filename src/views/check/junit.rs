//! JUnit's XML: a test case for each item, and one for whether the run was measured.

use super::checkout::Checkout;
use super::sentences::{paragraph, remarks, summary};
use crate::outcome::{Item, Outcome, Standing};
use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::time::Duration;

pub fn junit(outcome: &Outcome, checkout: &Checkout) -> Result<String> {
    let mut suite = TestSuite::new("gputrack");
    suite.set_time(Duration::ZERO).add_test_case(measurement(outcome));
    suite.add_test_cases(outcome.items.iter().map(|item| case(item, checkout)));
    let mut report = Report::new("gputrack");
    // XML has no way to write these two, and `paragraph` has spelt out the other such characters.
    Ok(report.add_test_suite(suite).to_string()?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
}

fn measurement(outcome: &Outcome) -> TestCase {
    let log = paragraph([summary(outcome)].into_iter().chain(remarks(outcome)));
    let mut status = TestCaseStatus::success();
    if let Some(gap) = outcome.gap {
        status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("not-measured").set_message(gap).set_description(&log);
    }
    let mut case = TestCase::new("the run was measured", status);
    case.set_classname("gputrack").set_time(Duration::ZERO).set_system_out(log);
    case
}

fn case(item: &Item, checkout: &Checkout) -> TestCase {
    let place = checkout.line_of(item);
    let at = place.as_ref().map(|(file, line)| format!("{file}:{line}"));
    let mut status = match item.standing {
        Standing::Fails => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::skipped(),
    };
    status.set_type(item.rule.id()).set_message(paragraph([item.headline()]));
    status.set_description(paragraph(item.lines().chain(at)));
    let mut case = TestCase::new(paragraph([item.name()]), status);
    case.set_classname(format!("gputrack.{}", item.rule.id())).set_time(Duration::ZERO);
    if let Some((file, line)) = place {
        case.extra.insert("file".into(), paragraph([file]).into());
        case.extra.insert("line".into(), line.to_string().into());
    }
    case
}
