//! For scripts.

use super::checkout::Checkout;
use super::sentences::summary;
use crate::exit_code::{GROWTH, TROUBLE};
use crate::outcome::{Item, Outcome, Standing};
use gputrack_report::text::overview;
use gputrack_report::{FindingKey, Warning};
use serde::Serialize;

#[derive(Serialize)]
pub struct Check<'a> {
    result: &'static str,
    summary: String,
    findings: Vec<Entry<'a>>,
    notes: &'a [String],
    warnings: &'a [Warning],
}

#[derive(Serialize)]
struct Entry<'a> {
    rule: &'static str,
    fails: bool,
    excuse: Option<&'static str>,
    #[serde(flatten)]
    key: Option<&'a FindingKey>,
    text: Vec<String>,
    file: Option<String>,
    line: Option<u32>,
}

pub fn json<'a>(outcome: &'a Outcome, checkout: &Checkout) -> Check<'a> {
    let entry = |item: &Item<'a>| {
        let (file, line) = checkout.line_of(item).unzip();
        Entry {
            rule: item.rule.id(),
            fails: item.standing == Standing::Fails,
            excuse: if let Standing::Excused(why) = item.standing { Some(why) } else { None },
            key: item.key,
            text: item.lines().collect(),
            file,
            line,
        }
    };
    Check {
        result: match outcome.code {
            GROWTH => "failed",
            TROUBLE => "not-measured",
            _ if overview::is_untested(outcome.report) => "not-tested",
            _ => "passed",
        },
        summary: summary(outcome),
        findings: outcome.items.iter().map(entry).collect(),
        notes: &outcome.notes,
        warnings: &outcome.warnings,
    }
}
