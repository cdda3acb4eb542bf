//! Turns ticks into seconds, by the ledger's timeline.

use super::period::Period;
use super::site_verdict::SiteVerdict;
use crate::judge::Growth;
use crate::judge::thresholds::{OVERDUE, PAUSE, TEARDOWN};
use crate::model::Ended;
use crate::model::Timing;
use gputrack_ledger::Snapshot;
use gputrack_ledger::Tick;
use gputrack_ledger::{Point, place_of, seconds, spacing};
use std::time::{Duration, SystemTime};

pub struct Clock {
    /// At least one. Their places never go back.
    pub points: Vec<Point>,
    /// How many of them are from before the program began to shut down.
    pub in_work: usize,
    /// When its work ended, or the present while it runs.
    pub end: f64,
    /// The part of the run that is reported, which tells its own times more exactly.
    pub period: Option<Period>,
}

impl Clock {
    /// None for a ledger that has no timeline.
    pub fn read(ledger: &Snapshot, ended: Ended) -> Option<Self> {
        let (mut points, mut place): (Vec<Point>, _) = (ledger.points.iter().collect(), 0);
        for point in &mut points {
            place = point.place.max(place);
            point.place = place;
        }
        let in_work = points.iter().rposition(|point| point.is_ending == 0).unwrap_or(0) + 1;
        let last = points.get(in_work - 1)?;
        let written = SystemTime::UNIX_EPOCH + Duration::from_nanos(last.date);
        let idle = written.elapsed().ok().filter(|_| ended == Ended::Running).unwrap_or_default();
        Some(Self { end: seconds(last.time) + idle.as_secs_f64(), points, in_work, period: None })
    }

    /// For a report of the last so many seconds.
    pub fn of_last(self, length: f64, ledger: &Snapshot) -> Self {
        let period = Period::last(length, ledger, self.end);
        Self { end: period.as_ref().map_or(self.end, Period::end), period, ..self }
    }

    /// When a site's block was born that has this tick. Whatever is charged adds a point if one is
    /// due, so it was soon after the point before, unless it has one of its own.
    pub fn time_of(&self, tick: Tick, is_after_call: bool) -> f64 {
        let place = place_of(tick, is_after_call);
        if let Some(period) = &self.period {
            return period.time_of(place);
        }
        let next = self.points.partition_point(|point| point.place < place);
        match (next.checked_sub(1).map(|at| &self.points[at]), self.points.get(next)) {
            (Some(before), Some(after)) if after.place > place => {
                let most =
                    spacing(Duration::from_nanos(before.time.saturating_sub(self.points[0].time)))
                        .as_nanos() as u64;
                let span = after.time.saturating_sub(before.time).min(most) as f64;
                let share = (place - before.place) as f64 / (after.place - before.place) as f64;
                seconds(before.time.saturating_add((share * span) as u64))
            }
            (before, after) => after.or(before).map_or(0.0, |point| seconds(point.time)),
        }
    }

    pub fn timing(&self, sites: &[SiteVerdict]) -> Timing {
        let growths = sites.iter().filter_map(|site| Some(self.of_growth(site, site.growth()?)));
        let sum = |one: Timing, other: Timing| Timing {
            since: one.since.zip(other.since).map(|(one, other)| one.min(other)),
            last_rose: one.last_rose.zip(other.last_rose).map(|(one, other)| one.max(other)),
            still_rising: one.still_rising || other.still_rising,
            // What has stopped is no part of the present rate.
            per_hour: match (one.still_rising, other.still_rising) {
                (true, false) => one.per_hour,
                (false, true) => other.per_hour,
                _ => one.per_hour + other.per_hour,
            },
        };
        growths.reduce(sum).unwrap_or_else(|| {
            let rose =
                |site: &SiteVerdict| self.time_of(site.last_peak, site.record.is_between_calls());
            Timing { last_rose: sites.iter().map(rose).reduce(f64::max), ..Timing::default() }
        })
    }

    fn of_growth(&self, site: &SiteVerdict, growth: &Growth) -> Timing {
        let [since, last] = [growth.first_birth, growth.last_birth]
            .map(|at| self.time_of(at, site.record.is_between_calls()));
        let (took, steps) = (last - since, site.judgement.steps.max(1) as f64);
        let per_second = growth.total as f64 * (steps - 1.0).max(1.0) / steps / took;
        let patience = PAUSE.max(took / TEARDOWN as f64).max(OVERDUE * took / steps);
        Timing {
            since: Some(since),
            per_hour: if took > 0.0 { (3600.0 * per_second).round() } else { 0.0 },
            last_rose: Some(last),
            still_rising: !growth.has_stopped && self.end - last <= patience,
        }
    }
}
