//! The answers, in the order that they are tried.

use super::evidence::{Bound, Evidence, Keeper};
use super::judgement::{Growth, Judgement};
use super::peaks::{self, Climb};
use super::rate;
use super::survivors::{self, Series, Survivors, has_turned_over};
use super::thresholds::{
    ENOUGH_REPEATS, FEWEST_IN_DOUBT, FEWEST_REPEATS, LARGE_CACHE, MARGIN, TURNOVERS,
};
use super::trend::{self, Trend};
use crate::model::Reason;
use crate::model::Verdict;
use bytemuck::Zeroable;
use gputrack_ledger::Cohorts;

struct Site<'a> {
    evidence: &'a Evidence<'a>,
    cohorts: Cohorts,
    survivors: Series,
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
    let more_would_tell = reason.verdict() == Verdict::Inconclusive && reason != Reason::Unsearched;
    let calls_needed = more_would_tell.then(|| {
        let per_thread = FEWEST_REPEATS as u64 * evidence.threads;
        let wanted = if reason == Reason::PerThread { per_thread } else { ENOUGH_REPEATS };
        let enough = evidence.calls.saturating_mul(wanted) / steps.max(1);
        if reason == Reason::TooFew { enough } else { enough.max(evidence.calls.saturating_mul(2)) }
    });
    let growth = growth.filter(|_| reason.verdict() == Verdict::Growing);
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
    })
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
        Self { evidence, survivors: Series::of(&cohorts, evidence.keeper, evidence), cohorts, kept }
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
        let (trend, from) = trend::find(&some.old(&self.cohorts, self.evidence));
        let (survivors, old) = (&self.survivors, self.survivors.old(&self.cohorts, self.evidence));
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
        let climb = peaks::climb(self.evidence, self.kept);
        match (trend, &climb) {
            (Trend::Steady, _) => return Some((Reason::Steady, growth)),
            (_, Some(Climb { growth, is_more_blocks: false })) => {
                return Some((Reason::Enlarged, Some(*growth)));
            }
            _ => {}
        }
        let doubt = self.doubt(trend, &repeated, climb.is_some());
        doubt.map(|reason| (reason, None)).or_else(|| self.with_new_sizes())
    }

    /// What falls short of growth, but can't be called rest.
    fn doubt(&self, trend: Trend, repeated: &Series, sets_records: bool) -> Option<Reason> {
        let Evidence { counters, history, calls, .. } = *self.evidence;
        let are_many = repeated.steps() >= FEWEST_REPEATS;
        let old = repeated.old(&self.cohorts, self.evidence);
        let is_recent =
            |(first, last): (&Survivors, &Survivors)| old.end - last.last < last.last - first.first;
        // Calls before the first survivor may be set-up, if enough follow.
        let set_up = old.parts.first().filter(|_| old.steps() >= FEWEST_IN_DOUBT);
        let set_up = set_up.map_or(0, |first| first.cohort.first_call.saturating_sub(1));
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
        let is_lagging = sets_records && are_many && counters.born > counters.blocks.into();
        Some(match trend {
            Trend::JustStopped => Reason::JustStopped,
            Trend::Unsure if are_many => Reason::Unsure,
            Trend::Unsure => Reason::TooFew,
            _ if is_on_every_call => Reason::TooFew,
            _ if trend::goes_on(&old) => Reason::Unsure,
            _ if may_stay || is_lagging => Reason::MayBeInUse,
            _ if are_many && repeated.lost().steps() >= FEWEST_REPEATS / MARGIN => Reason::SomeLost,
            _ if self.evidence.is_unsearched && was_steady() => Reason::Unsearched,
            _ if history.is_none() && f64::from(counters.new_peaks) >= FEWEST_REPEATS => {
                Reason::NoHistory
            }
            _ => return None,
        })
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
        let reason = match self.evidence.bound {
            Bound { is_small_cache: true, .. } => Reason::SmallCache,
            Bound { objects: Some((most, verdict)), .. }
                if calls <= MARGIN * most as f64 && reason != Reason::Enlarged =>
            {
                match verdict {
                    Verdict::Inconclusive => Reason::WithObjects,
                    _ if self.has_come_back() => Reason::CameBack,
                    Verdict::Returned if growth.is_some() => Reason::KeptForReuse,
                    _ if f64::from(counters.new_peaks) < FEWEST_REPEATS => Reason::Once,
                    _ => Reason::ForObjects,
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
            Reason::TurnsOver
        } else if self.has_come_back() {
            Reason::CameBack
        } else if 2.0 * self.survivors.repeated().steps() < self.survivors.steps() {
            Reason::FirstTimes
        } else {
            Reason::Stopped
        }
    }
}
