//! Curves of what is kept over call number, as inline SVG.

use gputrack_report::Unit;
use gputrack_report::text::phrases;
use gputrack_report::{FindingKey, numbers};
use maud::{Markup, html};

const WIDTH: f64 = 480.0;
const HEIGHT: f64 = 210.0;
const LEFT: f64 = 66.0;
const RIGHT: f64 = WIDTH - 30.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 38.0;

pub struct Series {
    pub name: Option<String>,
    /// Drawn dashed, so that two series differ without colour.
    pub is_old: bool,
    pub points: Vec<(u64, u64)>,
}

/// A chart of growth leaves out what the first call kept, beside which growth would look flat, and
/// a fall after the last call, where the clean-up of that start would look like the leak's.
pub fn draw(key: &FindingKey, told: Option<Unit>, mut all: Vec<Series>, of_growth: bool) -> Markup {
    all.retain(|series| !series.points.is_empty());
    let mut is_raised = false;
    for Series { points, .. } in &mut all {
        if of_growth && matches!(points[..], [.., before, last] if last.1 < before.1) {
            points.pop();
        }
        let start = points.iter().find(|point| point.0 > 0).map_or(0, |point| point.1);
        let most = points.iter().map(|point| point.1).max().unwrap_or(0);
        if of_growth && start > most / 4 {
            points.iter_mut().for_each(|point| point.1 = point.1.saturating_sub(start));
            is_raised = true;
        }
    }
    let points = || all.iter().flat_map(|series| &series.points);
    let (Some(calls), Some(most)) = (points().map(|p| p.0).max(), points().map(|p| p.1).max())
    else {
        return html! {};
    };
    let power = if key.resource.is_bytes() { (most / 4).max(1).ilog(1024).min(4) } else { 0 };
    let unit = if key.resource.is_bytes() {
        [" B", " KiB", " MiB", " GiB", " TiB"][power as usize]
    } else {
        ""
    };
    let scale = 1024f64.powi(power as i32);
    let (across, up) = (ticks(calls as f64), ticks(most as f64 / scale));
    let x = |call: f64| tenths(LEFT + (RIGHT - LEFT) * call / across[across.len() - 1]);
    let y = |amount: f64| tenths(BOTTOM - (BOTTOM - TOP) * amount / up[up.len() - 1]);
    let line = |series: &Series| -> String {
        let place =
            |&(call, kept): &(u64, u64)| format!("{},{} ", x(call as f64), y(kept as f64 / scale));
        series.points.iter().map(place).collect()
    };
    let kept = if key.resource.is_bytes() {
        format!("{} memory kept", key.resource)
    } else {
        "number kept".into()
    };
    let caption = kept + if is_raised { ", above the first call's" } else { "" };
    html! {
        figure {
            figcaption {
                (caption)
                @for series in &all {
                    @if let Some(name) = &series.name { span.key.old[series.is_old] { (name) } }
                }
            }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(caption) {
                @for &tick in &up {
                    line x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) {}
                    text x=(LEFT - 8.0) y=(y(tick) + 4.0) text-anchor="end" { (numbers::decimal(tick)) (unit) }
                }
                @for &tick in &across {
                    text x=(x(tick)) y=(BOTTOM + 17.0) text-anchor="middle" { (numbers::decimal(tick)) }
                }
                text x=((LEFT + RIGHT) / 2.0) y=(HEIGHT - 3.0) text-anchor="middle" { (phrases::unit(key, told)) " number" }
                @for series in all.iter().rev() { polyline.old[series.is_old] points=(line(series)) {} }
            }
        }
    }
}

pub fn tenths(place: f64) -> f64 {
    (place * 10.0).round() / 10.0
}

/// Round whole numbers from zero to just past `most`; at least two.
pub fn ticks(most: f64) -> Vec<f64> {
    let least_step = (most / 5.0).max(1.0);
    let decade = 10f64.powf(least_step.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|m| m * decade).into_iter().find(|step| *step >= least_step);
    let step = step.unwrap_or(10.0 * decade);
    (0..=(most / step).ceil().max(1.0) as u32).map(|index| f64::from(index) * step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_chart_of_growth_leaves_out_the_clean_up() {
        let chart = |points: &[(u64, u64)], of_growth| {
            let series = Series { name: None, is_old: false, points: points.to_vec() };
            draw(&FindingKey::default(), None, vec![series], of_growth).into_string()
        };
        let curve = [(1, 3_000_000), (199, 3_118_800), (200, 320_000)];
        assert_eq!(chart(&curve, true), chart(&curve[..2], true));
        assert_ne!(chart(&curve, false), chart(&curve[..2], false));
    }
}
