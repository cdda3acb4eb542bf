//! Whether survivors keep coming at a steady rate, or dwindle as a cache's and a pool's do.

use super::survivors::Series;
use super::thresholds::{
    EPILOGUE, FEWEST_IN_DOUBT, FEWEST_REPEATS, MOMENTS, ODDS, OVERDUE, SLOWING,
};

/// From the weakest sign of growth to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trend {
    None,
    JustStopped,
    Unsure,
    Steady,
}

/// So many steps at one time.
#[derive(Clone, Copy)]
pub struct Point {
    pub time: f64,
    pub steps: f64,
}

/// Each part's steps, spread evenly over its stretch.
pub fn points(series: &Series) -> Vec<Point> {
    let mut points = Vec::new();
    for part in series.parts.iter().filter(|part| part.steps > 0.0) {
        let count = part.steps.ceil().min(FEWEST_REPEATS);
        let spacing = (part.last - part.first) / (count - 1.0).max(1.0);
        let point = |n| Point { time: part.first + spacing * n as f64, steps: part.steps / count };
        points.extend((0..count as usize).map(point));
    }
    points.sort_by(|a, b| a.time.total_cmp(&b.time));
    points
}

/// The births from some time on.
pub struct Window<'a> {
    points: &'a [Point],
    pub first: f64,
    pub last: f64,
    pub steps: f64,
    /// How many separate moments they are at.
    moments: f64,
}

impl<'a> Window<'a> {
    pub fn new(points: &'a [Point]) -> Option<Self> {
        let (first, last) = (points.first()?.time, points.last()?.time);
        let moment =
            |point: &Point| ((point.time - first) / (last - first + 1.0) * MOMENTS as f64) as u64;
        let moments = points.chunk_by(|a, b| moment(a) == moment(b)).count() as f64;
        Some(Self {
            points,
            first,
            last,
            steps: points.iter().map(|point| point.steps).sum(),
            moments,
        })
    }

    /// How many independent steps would fill as many moments. A burst counts for about one.
    fn weight(&self) -> f64 {
        let all = MOMENTS as f64;
        self.steps.min(-all * (1.0 - self.moments / all).ln())
    }

    /// The longest silence that is no sign of an end.
    pub fn patience(&self) -> f64 {
        OVERDUE * (self.last - self.first) / (self.moments - 1.0).max(FEWEST_REPEATS)
    }

    /// Whether its second half has fewer steps than its first, by more than two standard errors too.
    fn is_slowing(&self) -> bool {
        let late = self.points.iter().filter(|point| point.time >= (self.first + self.last) / 2.0);
        let share = late.map(|point| point.steps).sum::<f64>() / self.steps;
        share < (SLOWING / (1.0 + SLOWING)).min(0.5 - 1.0 / self.weight().sqrt())
    }

    /// The logarithm of the odds for a constant rate from `from` to `to` against one that falls as
    /// 1/t, where t is the time since `origin`.
    fn log_odds(&self, origin: f64, from: f64, to: f64) -> f64 {
        let scale = ((to - origin) / (from - origin)).ln() / (to - from);
        let each =
            self.points.iter().map(|point| point.steps * ((point.time - origin) * scale).ln());
        each.sum::<f64>() / self.steps * self.weight()
    }
}

/// The strongest trend in the last half, three quarters, seven eighths and so on of a series, and
/// the first birth of the longest stretch that has it.
pub fn find(series: &Series) -> (Trend, f64) {
    let points = points(series);
    let Some(whole) = Window::new(&points) else { return (Trend::None, 0.0) };
    // A cache takes its first entries at once, so the last windows reach back to just after those.
    let (end, origin) =
        (series.end.max(whole.last), whole.first - (whole.last - whole.first) / 1024.0);
    let starts = (1..=10).map(|halvings| origin + (end - origin) / f64::from(1 << halvings));
    let judged = starts.filter_map(|from| {
        let window = Window::new(&points[points.partition_point(|point| point.time < from)..])?;
        let (quiet, span) = (end - window.last, window.last - window.first);
        let odds = window.log_odds(origin, from, end).exp();
        // No window holds the very first birth, which counts if it leads up to the others.
        let is_whole =
            window.steps + 1.0 >= whole.steps && window.first - whole.first <= window.patience();
        let moments = if is_whole { whole.moments } else { window.moments };
        let trend = if moments < FEWEST_IN_DOUBT
            || odds.is_nan()
            || odds <= 1.0
            || quiet >= span
            || window.is_slowing()
        {
            Trend::None
        } else if quiet > window.patience().max(EPILOGUE * span) {
            Trend::JustStopped
        } else if moments >= FEWEST_REPEATS && odds >= ODDS {
            Trend::Steady
        } else {
            Trend::Unsure
        };
        Some((trend, window.first))
    });
    judged.max_by_key(|(trend, _)| *trend).unwrap_or((Trend::None, 0.0))
}

/// Whether the last half of a series has enough steps for growth, and no silence after them.
/// So short a stretch can't tell a steady rate from one that falls.
pub fn goes_on(series: &Series) -> bool {
    let points = points(series);
    let Some(whole) = Window::new(&points) else { return false };
    let end = series.end.max(whole.last);
    let half = &points[points.partition_point(|point| point.time < (whole.first + end) / 2.0)..];
    Window::new(half)
        .is_some_and(|half| half.moments >= FEWEST_REPEATS && end - half.last <= half.patience())
}
