//! Reads which stretches a process in standby has recorded, and what its totals say of them.

use crate::judge::Growth;
use crate::judge::standby::{Glimpse, objection};
use crate::judge::thresholds::{EPILOGUE, FEWEST_READINGS, TEARDOWN};
use crate::model::{Finding, Reason, Timing, Verdict, Warning};
use crate::numbers::{grouped, size};
use gputrack_ledger::standby::{ByTotal, RECORDS_TO_WAKE, Rise, Stretch, Total};
use gputrack_ledger::{Recorded, Site, Snapshot, Tick, seconds};

const HOUR: f64 = 3600.0;

pub struct Standby {
    pub recorded: Recorded,
    stretches: Vec<Stretch>,
    rises: ByTotal<Rise>,
    /// The process's clock at the end.
    end: Tick,
}

impl Standby {
    /// None for a process that was recorded throughout by design.
    pub fn read(ledger: &Snapshot, end: Tick) -> Option<Self> {
        let (totals, stretches) = (ledger.standby.get(0)?, Vec::from_iter(ledger.stretches.iter()));
        let last_point = ledger.points.iter().filter(|point| point.is_ending == 0).last();
        let until = totals.time.max(last_point.map_or(0, |point| point.time));
        let times = |it: &Stretch| {
            (seconds(it.began), seconds(if it.ended == 0 { until } else { it.ended }))
        };
        let recorded = Recorded {
            stretches: stretches.iter().map(times).collect(),
            until: seconds(until),
            is_standing_by: stretches.last()?.ended != 0,
        };
        Some(Self { recorded, stretches, rises: totals.rises, end })
    }

    pub fn has_stood_by(&self) -> bool {
        self.stretches[0].ended != 0
    }

    /// A stretch's first and last.
    fn ticks(&self, index: usize) -> (Tick, Tick) {
        let next = self.stretches.get(index + 1);
        (self.stretches[index].first_tick, next.map_or(self.end, |next| next.first_tick))
    }

    /// The stretch that a block was born in. The clock may tick a few times after it has ended.
    fn stretch_of(&self, birth: Tick) -> usize {
        self.stretches.partition_point(|it| it.first_tick < birth).saturating_sub(1)
    }

    /// How many seconds had been recorded by a birth, if each stretch's calls were evenly spread.
    fn recorded_by(&self, birth: Tick) -> f64 {
        let index = self.stretch_of(birth);
        let ((first, last), (start, end)) = (self.ticks(index), self.recorded.stretches[index]);
        let share = birth.since(first) as f64 / last.since(first).max(1) as f64;
        self.recorded.between(0.0, start + share.min(1.0) * (end - start))
    }

    /// None if a site's growth stands.
    pub fn objection(&self, site: &Site, last_peak: Tick, growth: &Growth) -> Option<Reason> {
        self.has_stood_by().then_some(())?;
        let (total, [first, last]) = (
            Total::of_site(site)?,
            [growth.first_birth, growth.last_birth].map(|at| self.stretch_of(at)),
        );
        let is_known =
            |&index: &usize| index == 0 || self.stretches[index].readings >= FEWEST_READINGS as u64;
        let Some(known) = (first..=last).rfind(is_known) else { return Some(Reason::Unconfirmed) };
        let (rise, (start, end)) = (self.rises[total as usize], self.recorded.stretches[last]);
        let (began, until) = (self.recorded.stretches[first].0, self.recorded.until);
        let (first_tick, last_tick) = self.ticks(known);
        objection(Glimpse {
            grown: growth.total as f64,
            took: self.recorded_by(growth.last_birth) - self.recorded_by(growth.first_birth),
            has_new_peak: last_peak.0 >= last_tick.0 - last_tick.since(first_tick) / TEARDOWN,
            unrecorded: until - began - self.recorded.between(began, until),
            freed: self.stretches[known].freed_per_hour[total as usize] as f64 / HOUR,
            is_sampled: total == Total::Host && known > 0,
            rising: rise.per_hour as f64 / HOUR,
            least_rise: total.least_rise() as f64,
            is_same_rise: seconds(rise.since) <= end + EPILOGUE * (end - start),
        })
    }

    /// Growth that stands has gone on unrecorded, between the stretches and after them.
    pub fn timing(&self, timing: Timing, growth: &Growth) -> Timing {
        let Some((since, last)) = timing.since.zip(timing.last_rose) else { return timing };
        let recorded = self.recorded.between(since, last);
        let per_hour =
            if recorded > 0.0 { timing.per_hour * (last - since) / recorded } else { 0.0 };
        let goes_on = self.recorded.is_standing_by && !growth.has_stopped;
        Timing {
            per_hour: per_hour.round(),
            last_rose: Some(if goes_on { self.recorded.until } else { last }),
            still_rising: timing.still_rising || goes_on,
            ..timing
        }
    }

    /// For totals that keep rising with no finding to show for it.
    pub fn warning(&self, findings: &[Finding]) -> Option<Warning> {
        (self.has_stood_by() && findings.iter().all(|it| it.verdict != Verdict::Growing))
            .then_some(())?;
        let rising =
            Total::ALL.into_iter().zip(self.rises).filter(|it| it.1.records >= RECORDS_TO_WAKE);
        let rises = Vec::from_iter(rising.map(|(total, Rise { per_hour, .. })| match total {
            Total::Host => format!("{} of host memory", size(per_hour)),
            Total::Device => format!("{} of device memory", size(per_hour)),
            Total::Pools => format!("{} of arrays", size(per_hour)),
            Total::Objects => format!("{} objects", grouped(per_hour)),
        }));
        let message = format!(
            "the process keeps gaining {} per hour, and the stretches that were recorded do not show \
             why; run it for longer, or without --standby",
            rises.join(" and ")
        );
        (!rises.is_empty()).then(|| Warning::new(Warning::NOT_RECORDED, message))
    }
}
