//! Growth outside GPU calls, in words.

use super::clock::timing_of_outside;
use super::frames::{brief_name, caller, file_name, is_runtime, long};
use super::numbers::size;
use super::page::{Page, Style};
use super::{overview, regions};
use crate::model::document::{Document, Outside};
use crate::model::{Frame, Resource, Stack, Verdict, Warning};

/// An allocation's nearest caller is often a wrapper that says nothing.
const CALLERS_SHOWN: usize = 3;
const REGIONS_SHOWN: usize = 3;

/// The user's Python line, or else the nearest native callers that are not the language's own.
pub fn place(stack: &Stack) -> String {
    if let Some(line) = caller(stack).filter(|frame| frame.python().is_some()) {
        return long(line);
    }
    let is_standard = |name: &str| {
        ["std::", "__gnu_cxx::", "alloc::", "<alloc::"].iter().any(|start| name.starts_with(start))
    };
    let is_own = |frame: &&Frame| {
        let is_header = frame.file.as_ref().is_some_and(|file| file.contains("/include/c++/"));
        !is_runtime(frame)
            && !is_header
            && !brief_name(frame).is_some_and(|name| is_standard(&name) || name == "_start")
    };
    let words = |frame: &Frame| match (brief_name(frame), &frame.file, frame.line) {
        (Some(name), Some(file), Some(line)) => format!("{name} ({}:{line})", file_name(file)),
        (name, ..) => name.unwrap_or_else(|| long(frame)),
    };
    let callers: Vec<String> =
        stack.frames.iter().filter(is_own).take(CALLERS_SHOWN).map(words).collect();
    if callers.is_empty() {
        stack.frames.first().map_or("?".to_owned(), long)
    } else {
        callers.join(" < ")
    }
}

/// `about 200.0 MiB of heap, by sampling`.
pub fn amount(entry: &Outside) -> String {
    let bytes = size(entry.bytes);
    let amount = match entry.resource {
        Resource::Mapped => format!("{bytes} of large mappings"),
        _ => format!("about {bytes} of heap, estimated from samples"),
    };
    match entry.verdict {
        Verdict::Growing if entry.stacks.len() > 1 => amount + ", spread over many places",
        Verdict::Growing => amount,
        _ => amount + "; a longer run would tell whether it grows",
    }
}

/// The amount, and whose it is.
pub fn observation(report: &Document, entry: &Outside) -> String {
    let process = entry.process.and_then(|index| report.processes.get(index));
    amount(entry) + &process.map(|process| format!(", in {}", process.name())).unwrap_or_default()
}

pub fn outside_row(page: &mut Page, report: &Document, entry: &Outside) {
    let (style, label) = match entry.verdict {
        Verdict::Growing => (Style::Bad, "GROWING"),
        _ => (Style::Doubtful, "inconclusive"),
    };
    page.label(style, label).put(Style::Strong, "outside GPU calls");
    page.line(Style::Plain, &format!("  {}", observation(report, entry)));
    regions::put(page, &regions::region_lines_outside(entry), REGIONS_SHOWN);
    for sentence in [timing_of_outside(report, entry), entry.remedy.clone()].into_iter().flatten() {
        page.under(Style::Plain, &sentence);
    }
    entry.stacks.iter().for_each(|stack| page.under(Style::Faint, &place(stack)));
}

/// The report in a few words, with what grows outside GPU calls.
pub fn answer(report: &Document) -> (Style, String) {
    let (style, answer) = overview::answer(report);
    match report.growing_outside().map(|entry| entry.bytes).reduce(u64::saturating_add) {
        None => (style, answer),
        Some(bytes) if style == Style::Good => {
            (Style::Bad, format!("about {} of growth outside GPU calls, none inside", size(bytes)))
        }
        Some(bytes) => (
            Style::Bad,
            format!("about {} of growth outside GPU calls; in them, {answer}", size(bytes)),
        ),
    }
}

/// Without the one that only repeats the entries.
pub fn warnings(report: &Document) -> Vec<Warning> {
    let is_repeat = |warning: &&Warning| {
        !report.outside.is_empty() && warning.message.starts_with(Outside::WARNING)
    };
    report.warnings.iter().filter(|warning| !is_repeat(warning)).cloned().collect()
}
