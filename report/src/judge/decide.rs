//! The answers, in the order that they are tried.

use super::evidence::Evidence;
use super::judgement::{Growth, Judgement};
use super::rate;
use super::site::Site;
use super::survivors::{Series, Survivors, has_turned_over};
use super::thresholds::{
    ENOUGH_REPEATS, FEWEST_REPEATS, LARGE_CACHE, MARGIN, MOST_LAYERS, OVERDUE, QUEUE_DEPTH,
    SLOWING, TEARDOWN, TOLERANCE,
};
use super::trend::{self, Trend};
use super::{ending, lows, peaks};
use crate::model::Reason;
use crate::model::Verdict;

/// None for a site that kept nothing.
pub fn judge(evidence: &Evidence) -> Option<Judgement> {
    let counters = evidence.counters;
    if counters.new_peaks == 0
        || (counters.new_peaks < 3 && counters.kept() == 0 && evidence.history.is_none())
    {
        return None;
    }
    let site = Site::of(evidence);
    let (reason, growth) = match site.lost() {
        Some(growth) => (Reason::Lost, Some(growth)),
        None => {
            site.rising().map_or_else(|| (site.at_rest(), None), |rising| site.within_bound(rising))
        }
    };
    let steps = site.survivors.steps() as u64;
    let calls_needed = calls_needed(evidence, reason, steps);
    let growth = growth.filter(|_| reason.verdict() == Verdict::Growing);
    // A table that doubles is ahead of its rate, or behind it, by design.
    let growth = growth.map(|it| if it.is_table() { it } else { rate::reconciled(it) });
    let kept = match reason.verdict() {
        _ if reason == Reason::EverLarger => counters.peak,
        Verdict::Growing => site.kept + site.last_rise,
        Verdict::Inconclusive => site.kept,
        Verdict::Returned => counters.level,
        _ => counters.kept(),
    };
    (kept > 0 || counters.new_peaks >= 3).then_some(Judgement {
        reason,
        growth,
        kept,
        steps,
        calls_needed,
        peak_call: site
            .plateau
            .filter(|_| reason == Reason::Stopped)
            .map_or(u64::MAX, |low| low.call)
            .min(counters.peak_call),
    })
}

/// How many calls would end a doubt. None where more of the same work would not.
fn calls_needed(evidence: &Evidence, reason: Reason, steps: u64) -> Option<u64> {
    let wanted = match reason {
        Reason::TooFew | Reason::JustStopped => ENOUGH_REPEATS,
        Reason::Unsure => OVERDUE as u64 * ENOUGH_REPEATS,
        Reason::PerThread => FEWEST_REPEATS as u64 * evidence.threads,
        Reason::Layers => (MARGIN * MOST_LAYERS) as u64,
        Reason::InFlight => MARGIN as u64 * QUEUE_DEPTH,
        _ => return None,
    };
    let enough = evidence.calls.saturating_mul(wanted) / steps.max(1);
    Some(enough.max(evidence.calls.saturating_mul(MARGIN as u64)))
}

/// Whether a search for pointers to the site's blocks could change its verdict, or add to it.
pub fn may_be_lost(evidence: &Evidence) -> bool {
    Site::of(evidence).survivors.repeated().steps() >= FEWEST_REPEATS
}

impl Site<'_> {
    /// Lost is a leak, whenever it happened. Its rate is that of all old survivors, if those are steady.
    fn lost(&self) -> Option<Growth> {
        let repeated = self.survivors.repeated();
        (repeated.lost().steps() > FEWEST_REPEATS).then_some(())?;
        self.trend_of(&repeated)
            .1
            .or_else(|| rate::measure(&self.survivors.lost(), 0.0, self.evidence))
    }

    /// The trend of the old ones among some survivors. If it is steady, also the growth of them all.
    fn trend_of(&self, some: &Series) -> (Trend, Option<Growth>) {
        let (trend, from) = trend::find(&self.old(some));
        let (survivors, old) = (&self.survivors, self.old(&self.survivors));
        let growth =
            (trend == Trend::Steady).then(|| rate::measure(&old, from, self.evidence)).flatten();
        let finish = |growth: Growth| {
            // The young ones are no start-up either, as far as the rate accounts for them.
            let young = survivors.sum(|part| part.size) - old.sum(|part| part.size);
            let (ended, last_birth) = self.last_rose().unwrap_or((growth.ended, growth.last_birth));
            let later = (young + self.last_rise as f64).min(rate::carried_on(
                &growth,
                ended,
                last_birth,
                self.evidence,
            ));
            // What was made at start-up may be all that a destructor frees.
            let grown = |of: fn(&Survivors) -> f64| {
                old.sum(|part| if part.cohort.first_call > growth.began { of(part) } else { 0.0 })
            };
            let is_freed = self.evidence.counters.level < growth.total / 2
                || 2.0 * grown(|part| part.cohort.released_blocks.into())
                    > grown(|part| part.blocks);
            let freed_by = self.evidence.teardown.filter(|_| is_freed);
            Growth {
                total: growth.total.saturating_add(later.round() as u64),
                ended,
                last_birth: if growth.has_stopped { growth.last_birth } else { last_birth },
                freed_by,
                ..growth
            }
        };
        (trend, growth.map(finish))
    }

    /// What the site's own figures say, where that is growth or may be.
    fn rising(&self) -> Option<(Reason, Option<Growth>)> {
        let repeated = self.survivors.repeated();
        if ending::came_before_the_loops(self.evidence, repeated.steps()) && !self.are_some_lost() {
            return None;
        }
        let (trend, growth) = self.trend_of(&repeated);
        let has_deaths = self.cohorts.dead.count > 0 && repeated.steps() >= FEWEST_REPEATS;
        let of_lows = lows::climb(self.evidence, self.kept + self.last_rise).filter(|_| has_deaths);
        // In a queue, how many blocks are old says little of how fast it grows.
        let is_off = |(old, all): (Growth, Growth)| {
            !(SLOWING..=1.0 + TOLERANCE).contains(&(old.blocks_per_call / all.blocks_per_call))
        };
        let climb = || peaks::climb(self.evidence, self.kept).or(of_lows);
        let (reason, growth) = match (trend, growth.or_else(climb)) {
            _ if growth.zip(of_lows).is_some_and(is_off) => (Reason::Climbing, of_lows),
            (Trend::Steady, growth) if growth.is_some_and(|it| self.has_filled(it)) => {
                (Reason::JustStopped, None)
            }
            (Trend::Steady, growth) => (Reason::Steady, growth),
            (_, Some(growth)) => (Reason::Climbing, Some(growth)),
            _ => self
                .doubt(trend, &repeated)
                .map(|it| (it, None))
                .or_else(|| self.with_new_sizes())?,
        };
        let oldest = repeated.parts.first().map(|part| part.cohort.first);
        let Some(first) = growth.map(|it| it.first_birth).or(oldest) else {
            return Some((reason, growth));
        };
        let (evidence, last) = (self.evidence, self.evidence.counters.last_birth);
        Some(
            if !has_turned_over(&self.cohorts, evidence) && ending::is_burst(evidence, first, last)
            {
                (Reason::Burst, None)
            } else if growth.is_some()
                && ending::is_in_flight(evidence, first, repeated.sum(|part| part.blocks))
            {
                (Reason::InFlight, growth)
            } else {
                (reason, growth)
            },
        )
    }

    /// A rise may end with the program's loop. But if the site, its pool or the loop went on without it,
    /// it is full.
    fn has_filled(&self, growth: Growth) -> bool {
        let began = self.evidence.time(growth.first_birth, growth.began);
        let is_long = |since| self.last_birth() - since > (since - began) / TEARDOWN as f64;
        let span = growth.last_birth.since(growth.first_birth);
        let last_use = self.evidence.bound.last_use;
        let was_used = self.flat_since().is_some_and(is_long)
            || last_use.is_some_and(|it| it.since(growth.last_birth) > span / TEARDOWN);
        (growth.has_stopped && was_used)
            || ((growth.has_stopped || ending::has_gone_quiet(self.evidence))
                && ending::work_went_on(self.evidence, growth.first_birth, growth.last_birth))
    }

    /// What a library keeps for each new size is a cache, and one that may have no bound.
    fn with_new_sizes(&self) -> Option<(Reason, Option<Growth>)> {
        let growth = self.evidence.bound.has_sizes.then(|| self.trend_of(&self.survivors).1)??;
        Some((
            if growth.total < LARGE_CACHE { Reason::NewSizes } else { Reason::Steady },
            Some(growth),
        ))
    }
}
