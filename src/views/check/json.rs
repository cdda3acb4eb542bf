//! For scripts.

use super::sentences::summary;
use super::sources::Sources;
use crate::exit_code::{GROWTH, TROUBLE};
use crate::ruling::{Item, Ruling, Standing};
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

pub fn json<'a>(ruling: &'a Ruling, sources: &Sources) -> Check<'a> {
    let entry = |item: &Item<'a>| {
        let (file, line) = sources.line_of(item).unzip();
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
        result: match ruling.code {
            GROWTH => "failed",
            TROUBLE => "not-measured",
            _ => "passed",
        },
        summary: summary(ruling),
        findings: ruling.items.iter().map(entry).collect(),
        notes: &ruling.notes,
        warnings: &ruling.warnings,
    }
}
