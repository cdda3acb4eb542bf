//! A comparison as HTML.

use super::chart::{self, Series};
use super::{badge, entry, page, stacks, warnings};
use crate::compare::{Comparison, Row, Side};
use crate::views::diff::SAME_VERSIONS;
use gputrack_report::Report;
use gputrack_report::text::{explanation, overview, phrases};
use maud::{Markup, html};

pub fn diff(comparison: &Comparison) -> String {
    let body = html! {
        @if comparison.differences.is_empty() {
            p { (SAME_VERSIONS) }
        } @else {
            table {
                thead { tr { th { "Differs" } th { "Old" } th { "New" } } }
                @for difference in &comparison.differences {
                    tr { th { (difference.name) } @for side in difference.sides() { td { (side) } } }
                }
            }
        }
        @if let Some(line) = comparison.peak_line() { p { strong { "Peak " } (line.replace("->", "→")) } }
        (warnings(&comparison.warnings()))
        @for row in comparison.growth() { (growth(comparison, row)) }
        @if comparison.not_growing().next().is_some() { h2 { "Not growing" } }
        @for row in comparison.not_growing() {
            (entry(&change(row), &phrases::subject(row.key), &figures(row), &curves(comparison, row)))
        }
    };
    page(&comparison.runs().replace("->", "→"), comparison.answer(), &body, false)
}

fn change(row: &Row) -> Markup {
    badge(row.style(), row.change.name())
}

fn figures(row: &Row) -> String {
    row.figures().replace("->", "→")
}

fn growth(comparison: &Comparison, row: &Row) -> Markup {
    let in_new = row.new.growth().map(|finding| ("new", comparison.new, finding));
    let latest = in_new.or(row.old.growth().map(|finding| ("old", comparison.old, finding)));
    html! {
        section.card {
            h2 { (change(row)) " " code { (phrases::subject(row.key)) } }
            div.beside {
                div {
                    p.figure { (figures(row)) }
                    @if let Some((side, report, finding)) = latest {
                        p.faint { "In the " (side) " run: " (finding.detail) }
                        @for sentence in explanation::sentences(report, finding) { p { (sentence) } }
                    }
                }
                (curves(comparison, row))
            }
            @if let Some((.., finding)) = latest { (stacks(finding)) }
        }
    }
}

fn curves(comparison: &Comparison, row: &Row) -> Markup {
    let series = |name, is_old, report: &Report, side: Side| {
        let library = report.libraries.iter().find(|library| library.library == row.key.library);
        let release = library.map(|library| format!(": {}", overview::release(library)));
        let points = match side.finding {
            Some(finding) => finding.curve.clone(),
            None if side.calls == 0 || report.has_gap() => Vec::new(),
            None => vec![(1, 0), (side.calls, 0)],
        };
        Series { name: Some(format!("{name}{}", release.unwrap_or_default())), is_old, points }
    };
    let both = vec![
        series("old", true, comparison.old, row.old),
        series("new", false, comparison.new, row.new),
    ];
    chart::draw(row.key, row.new.unit(), both, row.is_growth())
}
