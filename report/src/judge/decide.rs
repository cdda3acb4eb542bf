//! The answers, in the order that they are tried.

use super::evidence::{Bound, Evidence, Keeper, Objects};
use super::judgement::{Growth, Judgement};
use super::rate;
use super::survivors::{self, Series, Survivors, has_turned_over};
use super::thresholds::{
    ENOUGH_REPEATS, FEWEST_IN_DOUBT, FEWEST_REPEATS, LARGE_CACHE, MARGIN, OVERDUE, QUEUE_DEPTH,
    SLOWING, TEARDOWN, TOLERANCE, TURNOVERS,
};
use super::trend::{self, Trend};
use super::{ending, lows, peaks};
use crate::model::Reason;
use crate::model::Verdict;
use bytemuck::Zeroable;
use gputrack_ledger::{Cohorts, Level};

struct Site<'a> {
    evidence: &'a Evidence<'a>,
    cohorts: Cohorts,
    survivors: Series,
    /// Since when its lowest level has not risen, though blocks were born.
    plateau: Option<Level>,
    kept: u64,
}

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
        Verdict::Growing | Verdict::Inconclusive => site.kept,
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

impl<'a> Site<'a> {
    fn of(evidence: &'a Evidence) -> Self {
        let cohorts = survivors::at_end_of_work(evidence).unwrap_or_else(Cohorts::zeroed);
        let released =
            cohorts.all().iter().fold(0, |sum, part| part.released_size.saturating_add(sum));
        let kept = evidence.counters.kept().max(evidence.counters.level.saturating_add(released));
        let survivors = Series::of(&cohorts, evidence.keeper, evidence);
        let plateau =
            lows::plateau(evidence, &cohorts, &survivors, &survivors.old(&cohorts, evidence));
        Self { evidence, survivors, cohorts, plateau, kept }
    }

    /// Those of some survivors that raised the lowest level.
    fn raising(&self, some: Series) -> Series {
        match self.flat_since() {
            Some(since) if since < some.end => some.before(since, self.survivors.end),
            // The young ones were left out with their time, which is silence as far as it was flat.
            Some(since) => Series { end: some.end + (self.last_birth() - since).max(0.0), ..some },
            None => some,
        }
    }

    fn flat_since(&self) -> Option<f64> {
        self.plateau.map(|low| self.evidence.time(low.tick, low.call))
    }

    fn last_birth(&self) -> f64 {
        self.survivors.parts.last().map_or(0.0, |part| part.last)
    }

    fn old(&self, some: &Series) -> Series {
        self.raising(some.old(&self.cohorts, self.evidence))
    }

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
            let ended = survivors.parts.last().map_or(growth.ended, |last| last.cohort.last_call);
            let later = young.min(growth.per_call * ended.saturating_sub(growth.ended) as f64);
            let is_freed = self.evidence.counters.level < self.kept / 2
                || 2.0 * old.sum(|part| part.cohort.released_size as f64) > growth.total as f64;
            let newest = survivors.parts.last().filter(|_| !growth.has_stopped);
            let freed_by = self.evidence.teardown.filter(|_| is_freed);
            Growth {
                total: growth.total.saturating_add(later.round() as u64),
                ended,
                last_birth: newest.map_or(growth.last_birth, |newest| newest.cohort.last),
                freed_by,
                ..growth
            }
        };
        (trend, growth.map(finish))
    }

    /// What the site's own figures say, where that is growth or may be.
    fn rising(&self) -> Option<(Reason, Option<Growth>)> {
        let repeated = self.survivors.repeated();
        let (trend, growth) = self.trend_of(&repeated);
        let has_deaths = self.cohorts.dead.count > 0 && repeated.steps() >= FEWEST_REPEATS;
        let of_lows = lows::climb(self.evidence, self.kept).filter(|_| has_deaths);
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

    /// A rise may end with the program's loop. But if the site went on without rising, it is full.
    fn has_filled(&self, growth: Growth) -> bool {
        let began = self.evidence.time(growth.first_birth, growth.began);
        growth.has_stopped
            && self
                .flat_since()
                .is_some_and(|since| self.last_birth() - since > (since - began) / TEARDOWN as f64)
    }

    /// What falls short of growth, but can't be called rest.
    fn doubt(&self, trend: Trend, repeated: &Series) -> Option<Reason> {
        let Evidence { counters, history, calls, .. } = *self.evidence;
        let are_many = repeated.steps() >= FEWEST_REPEATS;
        let (old, repeated) = (self.old(repeated), &self.raising(repeated.clone()));
        let is_recent =
            |(first, last): (&Survivors, &Survivors)| old.end - last.last < last.last - first.first;
        // The first call may be set-up, and so may more of them if enough follow.
        let may_be_set_up =
            if old.steps() >= FEWEST_IN_DOUBT { u64::MAX } else { u64::from(old.steps() > 2.0) };
        let before = old.parts.first().map_or(0, |first| first.cohort.first_call.saturating_sub(1));
        let set_up = before.min(may_be_set_up);
        let is_on_every_call = calls > 2
            && old.steps() >= calls.saturating_sub(set_up) as f64
            && old.parts.first().zip(old.parts.last()).is_some_and(is_recent);
        // Falls that gave back less than it has held are no proof that the rest will go.
        let middle = repeated.parts.get(repeated.parts.len() / 2);
        let is_refilling = !has_turned_over(&self.cohorts, self.evidence)
            && middle.is_some_and(|middle| self.cohorts.last_old_death < middle.cohort.first);
        // Nor is youth, in a rise whose first blocks have outlived all that died.
        let (with_young, from) = trend::find(repeated);
        let has_outlived = |part: &Survivors| {
            part.last >= from
                && counters.last_birth.since(part.cohort.last) > self.cohorts.dead.longest
        };
        let outlived = repeated.sum(|part| if has_outlived(part) { part.steps } else { 0.0 });
        let may_stay =
            with_young > Trend::None && (is_refilling || outlived >= FEWEST_REPEATS / MARGIN);
        let was_steady = || trend::find(&Series { end: 0.0, ..old.clone() }).0 == Trend::Steady;
        let has_no_history = history.is_none() && f64::from(counters.new_peaks) >= FEWEST_REPEATS;
        let are_some_lost = are_many && repeated.lost().steps() >= FEWEST_REPEATS / MARGIN;
        Some(match trend {
            Trend::JustStopped => Reason::JustStopped,
            Trend::Unsure if are_many => Reason::Unsure,
            Trend::Unsure => Reason::TooFew,
            _ if is_on_every_call => Reason::TooFew,
            _ if trend::goes_on(&old)
                || may_stay
                || (are_many && self.sets_records())
                || are_some_lost
                || has_no_history =>
            {
                Reason::Unsure
            }
            _ if self.evidence.is_unsearched && was_steady() => Reason::Unsearched,
            _ => return None,
        })
    }

    /// Whether a site that turns over is near its highest, and still sets records as often as ever.
    fn sets_records(&self) -> bool {
        let Evidence { counters, history: Some(history), end, calls, .. } = *self.evidence else {
            return false;
        };
        let time = |tick, call| self.evidence.time(tick, call);
        let (first, last) = (
            history.lows.all().next(),
            time(history.last_peak(), counters.peak_call)
                .min(self.flat_since().unwrap_or(f64::MAX)),
        );
        let wait =
            |first: &Level| (last - time(first.tick, first.call)) / f64::from(counters.new_peaks);
        self.cohorts.dead.count > 0
            && self.survivors.sum(|part| part.blocks) >= SLOWING * self.cohorts.most_blocks as f64
            && first.is_some_and(|first| time(end, calls) - last <= OVERDUE * wait(first))
    }

    /// What a library keeps for each new size is a cache, and one that may have no bound.
    fn with_new_sizes(&self) -> Option<(Reason, Option<Growth>)> {
        let growth = self.evidence.bound.has_sizes.then(|| self.trend_of(&self.survivors).1)??;
        Some((
            if growth.total < LARGE_CACHE { Reason::NewSizes } else { Reason::Steady },
            Some(growth),
        ))
    }

    /// What a rise comes to, given what is known to limit the site.
    fn within_bound(&self, (reason, growth): (Reason, Option<Growth>)) -> (Reason, Option<Growth>) {
        let counters = self.evidence.counters;
        let blocks_per_call = counters.born as f64 / counters.calls.max(1) as f64;
        let calls =
            self.survivors.steps().min(self.survivors.sum(|part| part.blocks) / blocks_per_call);
        let lasts_to_the_end = || {
            let by_the_clock = Series::of(&self.cohorts, Keeper::Application, self.evidence);
            trend::find(&by_the_clock.repeated()).0 == Trend::Steady
        };
        // A table has few blocks whatever it holds, so it is told by when it last grew.
        let is_table = reason == Reason::Climbing && growth.is_some_and(|it| it.is_table());
        let last_peak = self.evidence.history.map(|history| history.last_peak());
        let follows = |objects: Objects| match is_table {
            true => objects.most as f64 >= FEWEST_REPEATS && last_peak <= Some(objects.last_peak),
            false => calls <= MARGIN * objects.most as f64,
        };
        let reason = match self.evidence.bound {
            _ if reason == Reason::Burst => reason,
            Bound { is_small_cache: true, .. } => Reason::SmallCache,
            Bound { objects: Some(objects), .. } if follows(objects) => {
                match objects.verdict {
                    Verdict::Inconclusive => Reason::WithObjects(Verdict::Inconclusive),
                    _ if self.has_come_back() => Reason::CameBack,
                    // It may be kept for reuse, or lost with each of them.
                    Verdict::Returned if growth.is_some() && !is_table => {
                        Reason::WithObjects(Verdict::Inconclusive)
                    }
                    _ if f64::from(counters.new_peaks) < FEWEST_REPEATS => Reason::Once,
                    _ => Reason::WithObjects(Verdict::LevelledOff),
                }
            }
            Bound { is_in_container: true, .. }
                if reason == Reason::Steady && !lasts_to_the_end() =>
            {
                Reason::InContainer
            }
            _ if reason == Reason::Steady && growth.is_some_and(|it| self.is_per_thread(it)) => {
                Reason::PerThread
            }
            _ => reason,
        };
        (reason, growth)
    }

    /// What many workers each keep once, one after another, looks like a steady leak. Where the
    /// site turns over, each may end with a few blocks in hand.
    fn is_per_thread(&self, growth: Growth) -> bool {
        let threads = self.evidence.threads as f64;
        let is_part = |part: &Survivors| part.cohort.last_call >= growth.began;
        let steps = self.survivors.sum(|part| if is_part(part) { part.steps } else { 0.0 });
        let has_turned_over = has_turned_over(&self.cohorts, self.evidence);
        let each = if has_turned_over { FEWEST_REPEATS / MARGIN } else { 1.0 };
        threads >= FEWEST_REPEATS && steps <= threads * each
    }

    fn has_come_back(&self) -> bool {
        let counters = self.evidence.counters;
        let fall = counters.peak.saturating_sub(counters.kept());
        counters.new_peaks >= 3
            && fall > 0
            && fall.saturating_mul(2) >= counters.peak.saturating_sub(counters.first_level)
    }

    /// What to call a site that does not grow.
    fn at_rest(&self) -> Reason {
        let counters = self.evidence.counters;
        let keeps_emptying = u64::from(counters.streak) * TURNOVERS <= counters.calls;
        let is_dense = 2 * u64::from(counters.new_peaks)
            > counters.peak_call.saturating_sub(counters.first_call).saturating_add(1);
        if f64::from(counters.new_peaks) < FEWEST_REPEATS && !(counters.new_peaks >= 3 && is_dense)
        {
            if self.has_come_back() { Reason::CameBack } else { Reason::Once }
        } else if has_turned_over(&self.cohorts, self.evidence)
            && !(keeps_emptying && self.has_come_back())
        {
            Reason::Stopped
        } else if self.has_come_back() {
            Reason::CameBack
        } else if 2.0 * self.survivors.repeated().steps() < self.survivors.steps() {
            Reason::FirstTimes
        } else {
            Reason::Stopped
        }
    }
}
