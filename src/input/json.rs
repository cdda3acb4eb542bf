//! Turns the bytes of a JSON report into the model.

use super::unreadable::{Cause, MAX_DEPTH};
use gputrack_report::{Report, SCHEMA, text};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// Enough to tell a report of any schema from other JSON.
#[derive(Deserialize)]
struct Heading {
    schema: u64,
    processes: Option<IgnoredAny>,
    gputrack: Option<IgnoredAny>,
}

pub fn parse(bytes: &[u8]) -> Result<Report, Cause> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.trim().is_empty() {
        return Err(Cause::Empty);
    }
    if is_too_deep(&text) {
        return Err(Cause::TooDeep);
    }
    let mut report = serde_json::from_str(&text).map_err(|error| diagnose(&text, &error))?;
    validate(&report)?;
    report.derive();
    text::describe(&mut report);
    Ok(report)
}

/// serde_json's own limit does not apply inside the fields that it skips.
fn is_too_deep(text: &str) -> bool {
    let (mut depth, mut in_string) = (0usize, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next().filter(|_| depth <= MAX_DEPTH) {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > MAX_DEPTH
}

fn diagnose(text: &str, error: &serde_json::Error) -> Cause {
    let has = |field| text.contains(&format!("\"{field}\""));
    let resembles_report = has("schema") && (has("gputrack") || has("processes")) || has("apis");
    let heading = serde_json::from_str::<Heading>(text);
    match heading {
        Ok(Heading { processes: None, gputrack: None, schema }) if schema <= SCHEMA.into() => {
            Cause::Foreign
        }
        Ok(Heading { schema, .. }) if schema > SCHEMA.into() => Cause::NewerSchema(schema),
        _ if error.is_eof() && text.trim_start().starts_with('{') => Cause::Truncated,
        Err(error) if error.is_data() && !(has("processes") && has("findings")) => Cause::Foreign,
        _ if !resembles_report => Cause::Foreign,
        // The message quotes the offending value, which can be of any length.
        _ => Cause::Damaged(error.to_string().chars().take(200).collect()),
    }
}

/// Refuses what parses but cannot be true, since a gate would draw conclusions from it.
fn validate(report: &Report) -> Result<(), Cause> {
    let damaged = |why: &str| Err(Cause::Damaged(why.to_owned()));
    if report.schema > SCHEMA {
        return Err(Cause::NewerSchema(report.schema.into()));
    } else if report.schema == 0 {
        return damaged("there is no schema 0");
    } else if report.processes.is_empty() {
        return damaged("it lists no process");
    }
    let mut named = (report.pools.iter().map(|pool| pool.process))
        .chain(report.breakdown.iter().map(|breakdown| breakdown.process))
        .chain(report.peaks.iter().map(|peak| peak.process))
        .chain(report.out_of_memory.iter().map(|failure| failure.memory.process))
        .chain(report.ranks.iter().map(|rank| Some(rank.process)));
    if named.any(|process| process >= Some(report.processes.len())) {
        return damaged("it names a process that is not listed");
    }
    for finding in &report.findings {
        if finding.process.iter().chain(&finding.seen_in).any(|&at| at >= report.processes.len()) {
            return damaged("a finding names a process that is not listed");
        }
        if finding.per_call < 0.0 || finding.blocks_per_call < 0.0 || finding.noise < 0.0 {
            return damaged("a finding has a negative rate");
        }
    }
    Ok(())
}
