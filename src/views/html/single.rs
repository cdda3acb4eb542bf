//! One report as HTML.

use super::chart::{self, Series};
use super::{badge, entry, flame, page, stacks, timeline, warnings};
use crate::views::command_line;
use gputrack_report::text::live_sets::{self, Paragraph};
use gputrack_report::text::overview::{self, Problem};
use gputrack_report::text::{Style, explanation, phrases, ranks};
use gputrack_report::{Finding, Report, Verdict, numbers, text};
use maud::{Markup, html};

const MOST_GRAPHS: usize = 4;
const MOST_OPEN_ROWS: usize = 16;

pub fn report(report: &Report) -> String {
    let others = overview::not_growing(report);
    let failures = live_sets::failures(report);
    let peaks = Vec::from_iter(live_sets::peaks_shown(report).take(MOST_GRAPHS));
    let has_graphs = !(failures.is_empty() && peaks.is_empty());
    let body = html! {
        (warnings(&overview::warnings(report)))
        @for (index, (failure, Paragraph { label, headline, sentences })) in failures.iter().enumerate() {
            section.card {
                h2 { (badge(label.0, label.1)) " " (headline) }
                @for sentence in sentences { p { (sentence) } }
                @if index < MOST_GRAPHS && !failure.memory.live.is_empty() { (flame::graph(&failure.memory)) }
            }
        }
        (side_by_side(report))
        @for each in overview::problems(report) { (problem(report, &each)) }
        (timeline::breakdown(report))
        @for peak in peaks {
            section.card {
                h2 { "Peak" }
                p { (live_sets::peak_line(report, peak)) }
                (flame::graph(peak))
            }
        }
        @if !others.is_empty() {
            h2 { "Other findings" }
            @for finding in others { (folded(report, finding)) }
        }
        (platform(report))
        (calls(report))
        (processes(report))
        footer { "Recorded by gputrack " (report.gputrack) ". Sizes are requested bytes." }
    };
    page(&overview::watched(report), overview::answer(report), &body, has_graphs)
}

fn side_by_side(report: &Report) -> Markup {
    let ranks::Table { rows, remarks } = ranks::table(report, usize::MAX);
    html! {
        @for (label, line) in remarks { p { (badge(Style::Doubtful, label)) " " (line) } }
        @if !rows.is_empty() {
            details open[rows.len() <= MOST_OPEN_ROWS] {
                summary { "Each process and device" }
                table {
                    tr { @for title in ranks::TITLES { th { (title) } } }
                    @for row in rows {
                        tr { @for cell in row.cells { td { @if row.is_marked { b { (cell) } } @else { (cell) } } } }
                    }
                }
            }
        }
    }
}

fn problem(report: &Report, problem: &Problem) -> Markup {
    let finding = problem.cause;
    html! {
        section.card id=(timeline::anchor_of(report, finding)) {
            h2 { (badge(Style::Bad, "growing")) " " code { (phrases::subject(&finding.key)) } }
            div.beside {
                div {
                    p.figure { (phrases::amount(finding)) }
                    p.faint { (finding.detail) }
                    (regions(&text::region_lines(report, finding)))
                    @for sentence in explanation::sentences(report, finding) { p { (sentence) } }

                }
                (curve(finding))
            }
            (stacks(finding))
            @if !problem.pinned.is_empty() {
                h3 { "Part of this leak" }
                @for pinned in &problem.pinned { (folded(report, pinned)) }
            }
        }
    }
}

fn regions(lines: &[String]) -> Markup {
    html! { @if !lines.is_empty() { ul.regions { @for line in lines { li { (line) } } } } }
}

fn curve(finding: &Finding) -> Markup {
    let series = Series { name: None, is_old: false, points: finding.curve.clone() };
    chart::draw(&finding.key, finding.unit, vec![series], finding.verdict == Verdict::Growing)
}

fn folded(report: &Report, finding: &Finding) -> Markup {
    let style = match finding.verdict {
        Verdict::Growing => Style::Bad,
        Verdict::Inconclusive => Style::Doubtful,
        _ => Style::Plain,
    };
    let inside = html! {
        p.faint {
            (overview::title(&finding.key.library)) ". "
            (phrases::spread(report, finding).unwrap_or_default()) " "
            (phrases::fate(finding).unwrap_or_default())
        }
        (curve(finding))
        (stacks(finding))
    };
    let badge = badge(style, &finding.verdict.to_string());
    entry(&badge, &phrases::subject(&finding.key), &phrases::observation(finding), &inside)
}

fn platform(report: &Report) -> Markup {
    html! {
        h2 { "Platform" }
        table {
            @for library in &report.libraries {
                tr {
                    th { (overview::release(library)) }
                    td {
                        code { (library.path) }
                        @if let Some(id) = &library.build_id { br; small.faint { "build ID " (id) } }
                    }
                }
            }
            @for (label, value) in overview::platform_facts(&report.platform) {
                tr { th { (label) } td { (value) } }
            }
        }
    }
}

fn calls(report: &Report) -> Markup {
    let total = numbers::with_noun(&numbers::grouped(report.gpu_calls()), "call");
    html! {
        h2 { "Run" }
        details {
            summary { (total) " to " (numbers::count(report.apis.len(), "API")) }
            table {
                @for api in &report.apis {
                    tr { td { code { (api.name) } } td.number { (numbers::grouped(api.calls)) } }
                }
            }
        }
    }
}

fn processes(report: &Report) -> Markup {
    html! {
        @for process in &report.processes {
            details open[report.processes.len() == 1] {
                summary { (process.name()) " on " (process.host) ", ended: " (process.ended.to_string()) }
                pre { (command_line(process)) }
                @if let Some(totals) = phrases::totals(process) { p.faint { (totals) } }
            }
        }
    }
}
