//! SARIF 2.1.0, for code scanning.

use super::checkout::Checkout;
use super::sentences::{paragraph, remarks};
use crate::outcome::{Item, Outcome, Rule, Standing};
use gputrack_report::callers;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use std::os::unix::ffi::OsStrExt;

const ROOT: &str = "SRCROOT";
const NOT_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn sarif(outcome: &Outcome, checkout: &Checkout) -> Value {
    let rule = |rule: Rule| json!({"id": rule.id(), "shortDescription": {"text": rule.meaning()}});
    let notification = |level, text| json!({"level": level, "message": message([text])});
    let gap = outcome.gap.map(|gap| notification("error", gap.to_owned()));
    let remarks = remarks(outcome).map(|remark| notification("warning", remark));
    // GitHub ignores `suppressions`, and would raise an alert for every result.
    let is_excused = |item: &&Item| matches!(item.standing, Standing::Excused(_));
    let (excused, results): (Vec<_>, Vec<_>) = outcome.items.iter().partition(is_excused);
    let excused = excused.iter().map(|item| notification("note", item.headline()));
    let root = checkout.root.join("");
    let root = percent_encode(root.as_os_str().as_bytes(), NOT_IN_PATHS);
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "gputrack",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Rule::ALL.map(rule),
            }},
            "originalUriBaseIds": {ROOT: {"uri": format!("file://{root}")}},
            "invocations": [{
                "executionSuccessful": outcome.gap.is_none(),
                "exitCode": outcome.code,
                "toolExecutionNotifications": Vec::from_iter(gap.into_iter().chain(remarks).chain(excused)),
            }],
            "results": Vec::from_iter(results.iter().map(|it| result(it, outcome, checkout))),
        }],
    })
}

fn result(item: &Item, outcome: &Outcome, checkout: &Checkout) -> Value {
    json!({
        "ruleId": item.rule.id(),
        "level": if item.standing == Standing::Fails { "error" } else { "warning" },
        "message": message(item.lines()),
        "locations": [{"physicalLocation": location(item, outcome, checkout)}],
        "partialFingerprints": {"gputrackFinding/v1": item.name()},
    })
}

/// GitHub requires a file and a line, so a result with no source line is put on a binary's first.
fn location(item: &Item, outcome: &Outcome, checkout: &Checkout) -> Value {
    let module = item.stack.and_then(callers::caller).and_then(|frame| frame.module.as_deref());
    let program = outcome.report.processes.first().map(|process| process.program());
    let binary = || (checkout.shorten(module.or(program).unwrap_or("unknown")), 1);
    let (file, line) = checkout.line_of(item).unwrap_or_else(binary);
    json!({"artifactLocation": artifact(&file), "region": {"startLine": line.max(1)}})
}

fn artifact(path: &str) -> Value {
    let encoded = percent_encode(path.as_bytes(), NOT_IN_PATHS);
    if path.starts_with('/') {
        json!({"uri": format!("file://{encoded}")})
    } else {
        json!({"uri": encoded.to_string(), "uriBaseId": ROOT})
    }
}

/// In SARIF's plain text, square brackets make a link and braces a placeholder.
fn message(lines: impl IntoIterator<Item = String>) -> Value {
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    let text = escapes.iter().fold(paragraph(lines), |text, (from, to)| text.replace(from, to));
    json!({"text": text})
}
