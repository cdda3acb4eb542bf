//! How fast a site grows, per call of its API.

use super::evidence::Evidence;
use super::judgement::Growth;
use super::survivors::{Series, Survivors};
use super::thresholds::{FEWEST_REPEATS, MARGIN, OVERDUE, TOLERANCE};
use super::trend::{self, Point, Window};
use gputrack_ledger::Tick;

/// The growth of the survivors that were born from `from` on, or that lead up to then with no
/// overdue silence.
pub fn measure(series: &Series, from: f64, evidence: &Evidence) -> Option<Growth> {
    let points = trend::points(series);
    let mut start = points.partition_point(|point| point.time < from);
    start += warm_up(&points[start..]);
    let steady = Window::new(&points[start..])?;
    let overdue = OVERDUE * (steady.last - steady.first) / steady.steps;
    while let [.., before, next] = points[..=start]
        && next.time - before.time <= overdue * before.steps.max(1.0)
    {
        start -= 1;
    }
    let window = Window::new(&points[start..])?;
    let mut parts: Vec<Survivors> =
        series.parts.iter().filter(|part| part.last >= window.first).copied().collect();
    let first_size = parts.first()?.size;
    leave_out_start_up(&mut parts);
    let steps: f64 = points[start..].iter().map(|point| point.steps).sum();
    // The first part may have begun with something else.
    let (first, last) = (*parts.first()?, *parts.last()?);
    let surplus = parts.iter().map(|part| part.steps).sum::<f64>() - steps;
    let total =
        parts.iter().map(|part| part.size).sum::<f64>() - surplus * first.size / first.steps;
    let whole = &parts
        [usize::from((first.first < window.first || first.size < first_size) && parts.len() > 1)..];

    // Each part's amount took until the next began, which makes a regular rate exact.
    let (measured, calls) = match whole {
        [earliest, .., _] => (
            &whole[..whole.len() - 1],
            last.cohort.first_call.saturating_sub(earliest.cohort.first_call),
        ),
        _ => {
            (whole, last.cohort.last_call.saturating_sub(last.cohort.first_call).saturating_add(1))
        }
    };
    let sum = |of: fn(&Survivors) -> f64| measured.iter().map(of).sum::<f64>();
    // Threads see the call number a few calls apart, but count exactly the calls that kept something.
    let fed = sum(|part| part.cohort.calls.into());
    // Where they charge in batches, only the first number and the last are so close.
    let fed_in_all: f64 = series.parts.iter().map(|part| f64::from(part.cohort.calls)).sum();
    let calls_in_all = evidence.calls.saturating_sub(series.parts[0].cohort.first_call) + 1;
    let is_close = |fed: f64, calls: u64| (fed - calls as f64).abs() <= evidence.threads as f64;
    let is_every_call =
        evidence.threads > 1 && (is_close(fed, calls) || is_close(fed_in_all, calls_in_all));
    let calls = if is_every_call { fed } else { calls as f64 }.max(1.0);
    let per_call = sum(|part| part.size) / calls;
    let error = |pair: &[Survivors]| {
        let took = pair[1].cohort.first_call.saturating_sub(pair[0].cohort.first_call) as f64;
        pair[0].size - per_call * if is_every_call { pair[0].cohort.calls.into() } else { took }
    };
    let noise = whole.windows(2).map(|pair| error(pair).powi(2)).sum::<f64>().sqrt() / calls;
    Some(Growth {
        per_call,
        blocks_per_call: sum(|part| part.blocks) / calls,
        noise: if noise < per_call * 1e-9 { 0.0 } else { noise },
        total: total.round() as u64,
        began: if first.first < window.first {
            first.cohort.last_call
        } else {
            first.cohort.first_call
        },
        ended: last.cohort.last_call,
        first_birth: if first.first < window.first {
            first.cohort.last
        } else {
            first.cohort.first
        },
        last_birth: last.cohort.last,
        has_stopped: series.end - window.last > window.patience(),
        freed_by: None,
    })
}

/// How many points are too few to be growth, and are followed by an overdue silence.
fn warm_up(points: &[Point]) -> usize {
    let is_cut_off = |&count: &usize| {
        let steps: f64 = points[..count].iter().map(|point| point.steps).sum();
        let silence = points[count].time - points[count - 1].time;
        Window::new(&points[count..]).is_some_and(|rest| {
            steps < FEWEST_REPEATS
                && rest.steps >= FEWEST_REPEATS
                && silence > OVERDUE * steps.max(MARGIN) * (rest.last - rest.first) / rest.steps
        })
    };
    (1..points.len().min(FEWEST_REPEATS as usize)).rfind(is_cut_off).unwrap_or(0)
}

/// What a growth adds if it goes on until a later call. A site's calls can come at an uneven pace, so its
/// clock counts too.
pub fn carried_on(growth: &Growth, call: u64, tick: Tick, evidence: &Evidence) -> f64 {
    let first = evidence.time(growth.first_birth, growth.began);
    let last = evidence.time(growth.last_birth, growth.ended);
    let pace = growth.ended.saturating_sub(growth.began) as f64 / (last - first).max(1.0);
    let calls = call.saturating_sub(growth.ended) as f64;
    growth.per_call * calls.max(pace * (evidence.time(tick, call) - last))
}

/// Makes the rate times the span come to the total. What a faster start added beyond that was kept once.
pub fn reconciled(growth: Growth) -> Growth {
    let span = growth.span();
    match growth.per_call * span / growth.total as f64 {
        share if share < 1.0 - TOLERANCE => {
            Growth { total: (growth.per_call * span).round() as u64, ..growth }
        }
        share if share > 1.0 + TOLERANCE && share.is_finite() => Growth {
            per_call: growth.per_call / share,
            blocks_per_call: growth.blocks_per_call / share,
            ..growth
        },
        _ => growth,
    }
}

/// Where most steps are of one size, whatever a step has beyond that is a lazy initialisation.
/// Where sizes vary, only the first part can be told to have one: by dwarfing the others.
fn leave_out_start_up(parts: &mut [Survivors]) {
    let per_step = |part: &Survivors| part.size / part.steps;
    let mut by_size = parts.to_vec();
    by_size.sort_by(|a, b| per_step(a).total_cmp(&per_step(b)));
    let Some(&usual) = by_size.get(by_size.len() / 2) else { return };
    let is_regular =
        2 * parts.iter().filter(|part| per_step(part) == per_step(&usual)).count() > parts.len();
    let largest = parts[1..].iter().map(|part| part.size).fold(0.0, f64::max);
    for (index, part) in parts.iter_mut().enumerate() {
        if per_step(part) > per_step(&usual)
            && (is_regular || (index == 0 && part.size > MARGIN * largest))
        {
            part.size = per_step(&usual) * part.steps;
            part.blocks = usual.blocks / usual.steps * part.steps;
        }
    }
}
