//! Weighs a site's trend against its survivors, and names the shape that they agree on.

use super::shape::{Doubt, Growth, MIN_RISES, Period, Run, Shape, Teardown, fall_at_exit, kept};
use super::survivors;
use super::trend::Trend;
use crate::format::tally::{History, Mark, Tally};

pub struct Evidence<'a> {
    tally: &'a Tally,
    history: Option<&'a History>,
    marks: Vec<Mark>,
    trend: Option<Trend>,
    run: Run<'a>,
}

impl<'a> Evidence<'a> {
    pub fn new(tally: &'a Tally, history: Option<&'a History>, run: Run<'a>) -> Self {
        let marks = history.map(History::rises).unwrap_or_default();
        let trend = Trend::of(&marks, run.calls, run.threads).map(|mut trend| {
            // Marks begin a few rises in; those count too where the trend reaches back to them.
            let unmarked = marks[0].index - 1;
            let reaches = trend.start.index == marks[0].index && !trend.geometric;
            trend.rises = trend.rises.saturating_add(if reaches { unmarked } else { 0 });
            trend
        });
        Self { tally, history, marks, trend, run }
    }

    pub fn period(&self) -> Period {
        let geometric = self.trend.is_some_and(|trend| trend.geometric);
        let stragglers = if geometric { 0 } else { self.tally.rises / 4 };
        let most = self.marks.iter().find(|mark| mark.index >= self.tally.rises - stragglers);
        let pace = |w: &[Mark]| {
            w[1].process_call.saturating_sub(w[0].process_call) as f64
                / (w[1].call - w[0].call) as f64
        };
        let mut paces: Vec<f64> = self.marks.windows(2).map(pace).collect();
        paces.sort_by(f64::total_cmp);
        let outliers = paces.len() / 5;
        Period {
            began: self.marks.first().map_or(0, |first| first.process_call),
            ended: most.map_or(self.tally.process_call, |most| most.process_call),
            even: paces
                .get(outliers)
                .is_none_or(|low| paces[paces.len() - 1 - outliers] <= 1.25 * low),
        }
    }

    /// Calls since the latest rise.
    fn quiet(&self) -> u64 {
        self.run.calls.saturating_sub(self.tally.peak_call)
    }

    fn is_due(&self, trend: &Trend) -> bool {
        self.quiet() <= trend.patience.max(self.run.grace)
    }

    /// Whether at least this share of the rises after the first has been given back.
    fn fell_by(&self, share: f64) -> bool {
        let Tally { peak, level, first_level, .. } = *self.tally;
        level < peak && (peak - level) as f64 >= share * peak.saturating_sub(first_level) as f64
    }

    /// What gave most of the rises back at once, if anything did.
    fn teardown(&self) -> Option<Teardown> {
        let releases = &self.history?.releases;
        let most = |size: u64| size > 0 && size >= releases.total / 2;
        let at_exit = most(fall_at_exit(self.tally));
        if most(releases.by_library) {
            Some(if at_exit { Teardown::Exit } else { Teardown::Destructor })
        } else if most(releases.largest) && (self.run.is_teardown)(releases.largest_row) {
            Some(if at_exit { Teardown::Exit } else { Teardown::Call(releases.largest_row) })
        } else {
            None
        }
    }

    /// The shape, and how much of what is kept is growth.
    pub fn shape(&self) -> Option<(Shape, u64)> {
        if self.tally.rises == 0 {
            return None;
        }
        let Some(history) = self.history else { return Some((self.without_growth()?, 0)) };
        let by_trend = self.trend.and_then(|trend| self.by_trend(history, &trend));
        let by_survivors = self.by_survivors(history);
        let exact = matches!(by_survivors, Some((Shape::Growing(Growth { regular: true, .. }), _)));
        let calm = |trend: Trend| {
            self.swing(history, &trend) < 0.1
                && !self.fell_by(0.1)
                && (trend.noise == 0.0 || !exact)
        };
        if let Some((Shape::Growing(growth), _)) = by_trend
            && (growth.freed_by.is_some() || self.trend.is_some_and(calm))
        {
            return by_trend;
        }
        by_survivors.or(by_trend).or_else(|| Some((self.without_growth()?, 0)))
    }

    /// How far the level fell during a trend, as a share of how far it rose.
    fn swing(&self, history: &History, trend: &Trend) -> f64 {
        let during = survivors::buckets_within(history, 0, trend.end.call);
        let during = during.get(history.bucket_of(trend.start.call)..).unwrap_or_default();
        survivors::deepest_fall(during) as f64 / (trend.end.level - trend.start.level) as f64
    }

    /// Growth or doubt, by the conditions that docs/verdicts.md lists. None where it is neither.
    fn by_trend(&self, history: &History, trend: &Trend) -> Option<(Shape, u64)> {
        let calls = self.run.calls;
        let doubt =
            |doubt| Some((Shape::Inconclusive { doubt, calls_needed: calls.saturating_mul(4) }, 0));
        if trend.rises < MIN_RISES || trend.petered_out || self.swing(history, trend) > 0.5 {
            return None;
        }
        let fell = self.fell_by(0.25);
        let freed_by = if fell { Some(self.teardown()?) } else { None };
        if !self.is_due(trend) {
            return doubt(Doubt::JustStopped).filter(|_| self.quiet() < calls / 32);
        }
        let (from, to) = (trend.start.call, trend.end.call);
        let backlog = match freed_by {
            Some(_) => history.freed_by_workers > (trend.end.level - trend.start.level) / 4,
            None if trend.blocks_per_call * ((to - from) as f64) < 4.0 => false,
            None => !survivors::early_births_survive(history, from, to, trend.per_call),
        };
        if backlog {
            return doubt(Doubt::Backlog).filter(|_| !trend.few_bursts);
        }
        if trend.slowing {
            let recent = survivors::buckets_within(history, calls / 2, calls).first();
            let since_half = self.tally.peak.saturating_sub(recent.map_or(0, |bucket| bucket.low));
            let filled = since_half < self.tally.peak.saturating_sub(self.marks[0].level) / 16;
            return doubt(Doubt::Slowing).filter(|_| !filled);
        }
        let too_uneven = !trend.regular && !trend.geometric && trend.noise > trend.per_call / 4.0;
        if too_uneven || trend.few_bursts || (to - from < calls / 10 && trend.rises < 200) {
            return doubt(Doubt::FewRises);
        }
        // A first rise long before the others was initialisation alone.
        let lead = self.marks[0].call.saturating_sub(self.tally.first_call);
        let late =
            !trend.geometric && lead > trend.patience.saturating_mul(self.marks[0].index.into());
        let began = (late || trend.start.index > self.marks[0].index).then_some(from);
        let growth = Growth {
            per_call: trend.per_call,
            blocks_per_call: trend.blocks_per_call,
            noise: trend.noise,
            began: began.filter(|&call| call > calls / 10),
            regular: trend.regular,
            geometric: trend.geometric,
            freed_by,
        };
        let grown = trend.per_rise * f64::from(self.tally.rises - u32::from(late));
        // Uneven rises can't be split exactly; what they may have added by chance is no start-up.
        let chance = 3.0 * trend.per_rise * f64::from(trend.start.index).sqrt();
        let all = !trend.regular && self.tally.peak as f64 - grown < chance;
        Some((Shape::Growing(growth), if all { self.tally.peak } else { grown.round() as u64 }))
    }

    /// A leak that blocks which come and go at the same site hide from the trend.
    fn by_survivors(&self, history: &History) -> Option<(Shape, u64)> {
        let (per_call, noise) = survivors::steady_rate(history, self.run.calls)?;
        let grown = (per_call * self.run.calls as f64).min(self.tally.level as f64);
        let born_since: f64 = history.buckets.iter().map(|bucket| bucket.survivors as f64).sum();
        let growth = Growth {
            per_call,
            blocks_per_call: per_call * f64::from(self.tally.blocks) / born_since,
            noise,
            began: None,
            regular: noise == 0.0,
            geometric: false,
            freed_by: None,
        };
        (self.tally.rises >= MIN_RISES).then_some((Shape::Growing(growth), grown as u64))
    }

    /// The shape of a site in which neither view finds growth.
    fn without_growth(&self) -> Option<Shape> {
        let Tally { rises, first_call, peak_call, .. } = *self.tally;
        let calls = self.run.calls;
        let span = peak_call.saturating_sub(first_call).saturating_add(1);
        let dense = u64::from(rises) * 2 > span;
        if rises < 3 && kept(self.tally) == 0 {
            return None;
        }
        if rises >= 2 && self.fell_by(0.9) && self.teardown().is_none() && !self.held_a_plateau() {
            return Some(Shape::Returned).filter(|_| rises >= 3).or(Some(Shape::OneTime));
        }
        let few = |spacing: u64| {
            let calls_needed =
                calls.saturating_add(spacing.saturating_mul(20 - u64::from(rises.min(12))));
            Some(Shape::Inconclusive { doubt: Doubt::FewRises, calls_needed })
        };
        if rises >= 2 && u64::from(rises) + 1 >= calls && self.quiet() <= u64::from(rises > 2) {
            return few(1);
        }
        if let (Some(history), Some(trend)) = (self.history, &self.trend) {
            let spacing = (trend.end.call - trend.start.call)
                / u64::from(trend.end.index - trend.start.index);
            let periodic = trend.noise == 0.0 && trend.end.index - trend.start.index >= 2;
            let unsettled = periodic
                || (trend.slowing || rises >= MIN_RISES)
                    && trend.rises < MIN_RISES
                    && trend.rises >= 4;
            let calm = self.swing(history, trend) <= 0.5 && !self.fell_by(0.25);
            if unsettled && calm && !trend.slowing && self.is_due(trend) {
                return few(spacing);
            }
        }
        if self.history.is_none()
            && rises >= MIN_RISES
            && self.quiet() <= 3 * (span / u64::from(rises))
        {
            return Some(Shape::Inconclusive { doubt: Doubt::NoHistory, calls_needed: calls });
        }
        Some(if rises >= MIN_RISES || (rises >= 3 && dense) {
            Shape::LevelledOff
        } else {
            Shape::OneTime
        })
    }

    /// Whether the level stayed near its peak for a while, as a full cache's does.
    fn held_a_plateau(&self) -> bool {
        let Some(history) = self.history else { return false };
        let last = self.run.calls.saturating_sub(1);
        let after = survivors::buckets_within(history, self.tally.peak_call, last);
        after.len() >= 4 && after.iter().all(|bucket| bucket.low >= self.tally.peak / 2)
    }
}
