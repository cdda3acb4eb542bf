//! JUnit's XML: a test case for each item, and one for whether the run was measured.

use super::sentences::{paragraph, remarks, summary};
use super::sources::Sources;
use crate::ruling::{Item, Ruling, Standing};
use gputrack_report::text::printable;
use maud::{Markup, html};

pub fn junit(ruling: &Ruling, sources: &Sources) -> String {
    let Ruling { items, gap, .. } = ruling;
    let failures = items.iter().filter(|item| item.standing == Standing::Fails).count();
    let (tests, errors) = (items.len() + 1, usize::from(gap.is_some()));
    let log = paragraph([summary(ruling)].into_iter().chain(remarks(ruling)));
    let suites = html! {
        testsuites name="gputrack" tests=(tests) failures=(failures) errors=(errors) { "\n"
            testsuite name="gputrack" tests=(tests) failures=(failures) errors=(errors)
                skipped=(items.len() - failures) time="0" { "\n"
                testcase classname="gputrack" name="the run was measured" time="0" {
                    @if let Some(gap) = gap {
                        error type="not-measured" message=(gap) { (log) }
                    }
                    system-out { (log) }
                } "\n"
                @for item in items { (case(item, sources)) "\n" }
            } "\n"
        }
    };
    // XML has no way to write these two, and `printable` has spelt out the other such characters.
    let suites = suites.into_string().replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{suites}\n")
}

fn case(item: &Item, sources: &Sources) -> Markup {
    let (file, line) = sources.line_of(item).unzip();
    let at = file.as_ref().zip(line).map(|(file, line)| format!("{file}:{line}"));
    let (message, details) = (paragraph([item.headline()]), paragraph(item.lines().chain(at)));
    html! {
        testcase classname={ "gputrack." (item.rule.id()) } name=(printable(&item.name()))
            file=[file.as_deref().map(printable)] line=[line] time="0" {
            @if item.standing == Standing::Fails {
                failure type=(item.rule.id()) message=(message) { (details) }
            } @else {
                skipped message=(message) { (details) }
            }
        }
    }
}
