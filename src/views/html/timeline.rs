//! The breakdown over time, as stacked areas, with a bar under them for each thing that grew.

use super::chart::{tenths, ticks};
use gputrack_report::text::{frames, live_sets, overview, phrases};
use gputrack_report::{Breakdown, Finding, Reading, Report, Resource, callers, numbers, text};
use maud::{Markup, html};

const WIDTH: f64 = 900.0;
const LEFT: f64 = 70.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 160.0;
const BAR_PITCH: f64 = 30.0;
const MOST_BARS: usize = 8;

/// The ID of a finding's card.
pub fn anchor_of(report: &Report, finding: &Finding) -> String {
    let index = report.findings.iter().position(|other| std::ptr::eq(other, finding));
    format!("finding-{}", index.unwrap_or(0))
}

pub fn breakdown(report: &Report) -> Markup {
    let Some(breakdown) =
        report.breakdown.as_ref().filter(|breakdown| breakdown.timeline.len() > 1)
    else {
        return html! {};
    };
    let axis = Axis::up_to(breakdown.duration);
    html! {
        section.card.account {
            @for (label, line) in text::breakdown_lines(report) { p { strong { (label) } " " (line) } }
            (areas(report, breakdown, &axis, false))
            (areas(report, breakdown, &axis, true))
            (bars(report, breakdown, &axis))
        }
    }
}

/// Time, in the unit that suits the run.
struct Axis {
    ticks: Vec<f64>,
    unit: (f64, &'static str),
}

impl Axis {
    fn up_to(seconds: f64) -> Self {
        let units = [(3600.0, "h"), (60.0, "min"), (1.0, "s")];
        let unit = units.into_iter().find(|unit| seconds >= 4.0 * unit.0).unwrap_or((0.001, "ms"));
        Self { ticks: ticks(seconds / unit.0), unit }
    }

    fn x(&self, seconds: f64) -> f64 {
        let share = seconds / self.unit.0 / self.ticks[self.ticks.len() - 1];
        tenths(LEFT + (RIGHT - LEFT) * share.clamp(0.0, 1.0))
    }

    fn labels(&self, y: f64) -> Markup {
        html! {
            @for &tick in &self.ticks {
                text x=(self.x(tick * self.unit.0)) y=(y) text-anchor="middle" { (numbers::decimal(tick)) " " (self.unit.1) }
            }
        }
    }
}

/// The moments of the peaks and the failures, on the device or on the host.
fn marks(report: &Report, breakdown: &Breakdown, axis: &Axis, is_device: bool) -> Markup {
    let failures = report.out_of_memory.iter().map(|failure| (&failure.memory, "out of memory"));
    let all = live_sets::peaks_shown(report).map(|peak| (peak, "peak")).chain(failures);
    let here = all.filter(|(memory, _)| {
        memory.process == breakdown.process && (memory.resource == Resource::Device) == is_device
    });
    html! {
        @for (memory, label) in here {
            @let x = axis.x(memory.at);
            g.mark {
                line x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM) {}
                text x=(x - 4.0) y=(TOP + 10.0) text-anchor="end" { (label) }
            }
        }
    }
}

fn areas(report: &Report, breakdown: &Breakdown, axis: &Axis, is_device: bool) -> Markup {
    let rise = |reading: &Reading| if is_device { reading.device } else { reading.host };
    let most = breakdown.timeline.iter().map(|reading| rise(reading).rose).max().unwrap_or(0);
    if most == 0 {
        return html! {};
    }
    let power = (most / 4).max(1).ilog(1024).min(4);
    let (scale, unit) =
        (1024f64.powi(power as i32), ["B", "KiB", "MiB", "GiB", "TiB"][power as usize]);
    let up = ticks(most as f64 / scale);
    let y = |amount: f64| tenths(BOTTOM - (BOTTOM - TOP) * amount / up[up.len() - 1]);
    let divided = |at: &Reading| text::divided(report, &rise(at), is_device, at.time);
    let edge = |parts: usize| {
        breakdown.timeline.iter().map(move |reading| {
            let below: f64 = divided(reading)[..parts].iter().map(|part| part.1 as f64).sum();
            format!("{},{} ", axis.x(reading.time), y(below / scale))
        })
    };
    let is_seen = |&(index, _): &(usize, _)| {
        breakdown.timeline.iter().any(|at| divided(at)[index].1 > most / 200)
    };
    let parts = divided(&Reading::default()).into_iter().map(|part| part.0);
    let parts: Vec<(usize, &str)> = parts.enumerate().filter(is_seen).collect();
    let caption =
        format!("{} memory since the first GPU call", if is_device { "device" } else { "host" });
    html! {
        figure {
            figcaption {
                (caption) ": "
                @for (_, part) in &parts { span class={ "part " (part) } { (text::part_name(breakdown, part, is_device).trim_start_matches("of ")) } " " }
            }
            svg viewBox={ "0 0 " (WIDTH) " " (BOTTOM + 24.0) } role="img" aria-label=(caption) {
                @for &tick in &up {
                    line x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) {}
                    text x=(LEFT - 8.0) y=(y(tick) + 4.0) text-anchor="end" { (numbers::decimal(tick)) " " (unit) }
                }
                (axis.labels(BOTTOM + 17.0))
                @for &(index, part) in &parts {
                    polygon class=(part) points=(edge(index + 1).chain(edge(index).rev()).collect::<String>()) {
                        title { (text::part_name(breakdown, part, is_device)) }
                    }
                }
                (marks(report, breakdown, axis, is_device))
            }
        }
    }
}

/// Each leads to its card, which has the stacks.
fn bars(report: &Report, breakdown: &Breakdown, axis: &Axis) -> Markup {
    let causes = overview::problems(report).into_iter().map(|problem| problem.cause);
    let bar = |finding: &Finding| {
        let line = finding.stacks.first().and_then(callers::caller).filter(|it| it.line.is_some());
        let at = line.map(|frame| format!(" at {}", frames::long(frame))).unwrap_or_default();
        let (label, timing) = (phrases::subject(&finding.key) + &at, finding.timing);
        Some((anchor_of(report, finding), label, axis.x(timing.since?), axis.x(timing.last_rose?)))
    };
    let findings = causes.filter(|finding| finding.process == breakdown.process);
    let bars: Vec<_> = findings.filter_map(bar).take(MOST_BARS).collect();
    html! {
        @if !bars.is_empty() {
            figure {
                figcaption { "when each grew" }
                svg viewBox={ "0 0 " (WIDTH) " " (BAR_PITCH * bars.len() as f64) } {
                    @for (row, (anchor, label, from, to)) in (0u8..).zip(&bars) {
                        @let top = BAR_PITCH * f64::from(row);
                        a href={ "#" (anchor) } {
                            text x=(LEFT) y=(top + 13.0) { (label) }
                            rect x=(from) y=(top + 18.0) width=(tenths(to - from).max(2.0)) height="6" {}
                        }
                    }
                }
            }
        }
    }
}
