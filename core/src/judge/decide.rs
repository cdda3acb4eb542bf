//! The answers, in the order that they are tried.

use super::evidence::{Bound, Evidence, Keeper};
use super::ruling::{Growth, Reason, Ruling};
use super::survivors::{self, Series};
use super::thresholds::{FEWEST_STEPS, LARGE_CACHE, MARGIN};
use super::trend::{self, Trend};
use super::{peaks, rate};
use crate::format::cohorts::Cohorts;
use crate::report::Verdict;
use bytemuck::Zeroable;

/// So many steps, evenly spaced, are sure to give a verdict.
const ENOUGH_STEPS: u64 = 20;

struct Site<'a> {
    evidence: &'a Evidence<'a>,
    cohorts: Cohorts,
    survivors: Series,
    kept: u64,
}

/// None for a site that kept nothing.
pub fn judge(evidence: &Evidence) -> Option<Ruling> {
    let tally = evidence.tally;
    if tally.rises == 0 || (tally.rises < 3 && tally.kept() == 0 && evidence.history.is_none()) {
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
    let calls_needed = (reason.verdict() == Verdict::Inconclusive).then(|| {
        let enough = evidence.calls.saturating_mul(ENOUGH_STEPS) / steps.max(1);
        if reason == Reason::TooFew { enough } else { enough.max(evidence.calls.saturating_mul(2)) }
    });
    let growth = growth.filter(|_| reason.verdict() == Verdict::Growing);
    let kept = match reason.verdict() {
        Verdict::Growing | Verdict::Inconclusive => site.kept,
        Verdict::Returned => tally.level,
        _ => tally.kept(),
    };
    (kept > 0 || tally.rises >= 3).then_some(Ruling { reason, growth, kept, steps, calls_needed })
}

/// Whether a search for pointers to the site's blocks could change its verdict, or add to it.
pub fn may_be_lost(evidence: &Evidence) -> bool {
    Site::of(evidence).survivors.repeated().steps() >= FEWEST_STEPS
}

impl<'a> Site<'a> {
    fn of(evidence: &'a Evidence) -> Self {
        let cohorts = survivors::at_end_of_work(evidence).unwrap_or_else(Cohorts::zeroed);
        let released =
            cohorts.all().iter().fold(0, |sum, part| part.released_size.saturating_add(sum));
        let kept = evidence.tally.kept().max(evidence.tally.level.saturating_add(released));
        Self { evidence, survivors: Series::of(&cohorts, evidence.keeper, evidence), cohorts, kept }
    }

    /// Lost is a leak, whenever it happened. Its rate is that of all old survivors, if those are steady.
    fn lost(&self) -> Option<Growth> {
        let lost =
            Some(self.survivors.repeated().lost()).filter(|lost| lost.steps() > FEWEST_STEPS)?;
        self.trend_of(&self.survivors.repeated())
            .1
            .or_else(|| rate::measure(&lost, 0.0, self.evidence))
    }

    /// The trend of the old ones among these survivors, and their growth if it is steady.
    fn trend_of(&self, survivors: &Series) -> (Trend, Option<Growth>) {
        let old = survivors.old(&self.cohorts, self.evidence);
        let (trend, from) = trend::find(&old);
        let growth =
            (trend == Trend::Steady).then(|| rate::measure(&old, from, self.evidence)).flatten();
        let finish = |growth: Growth| {
            // The young ones are no start-up either, as far as the rate accounts for them.
            let young = survivors.sum(|part| part.size) - old.sum(|part| part.size);
            let ended = survivors.parts.last().map_or(growth.ended, |last| last.cohort.last_call);
            let later = young.min(growth.per_call * ended.saturating_sub(growth.ended) as f64);
            let is_freed = 2 * self.evidence.tally.level < self.kept
                || 2.0 * old.sum(|part| part.cohort.released_size as f64) > growth.total as f64;
            let freed_by = self.evidence.teardown.filter(|_| is_freed);
            Growth {
                total: growth.total.saturating_add(later.round() as u64),
                ended,
                freed_by,
                ..growth
            }
        };
        (trend, growth.map(finish))
    }

    /// What the site's own figures say, where that is growth or may be.
    fn rising(&self) -> Option<(Reason, Option<Growth>)> {
        let (Evidence { tally, history, calls, .. }, repeated) =
            (*self.evidence, self.survivors.repeated());
        let (trend, growth) = self.trend_of(&repeated);
        let climb = peaks::climb(self.evidence, self.kept);
        // Until it has filled and emptied twice, a site's deaths are no proof that it does.
        let most_blocks = history.map_or(0, |history| history.most_blocks);
        let has_turned_over =
            tally.born.saturating_sub(tally.blocks.into()) as f64 >= MARGIN * most_blocks as f64;
        let is_refilling = repeated
            .parts
            .get(repeated.parts.len() / 2)
            .is_some_and(|middle| self.cohorts.last_old_death < middle.cohort.first);
        let is_on_every_call = calls > 2
            && repeated.steps() >= calls as f64
            && repeated
                .parts
                .last()
                .is_some_and(|last| repeated.end - last.last < last.last - repeated.parts[0].first);
        Some(match (trend, climb) {
            (Trend::Steady, _) => (Reason::Steady, growth),
            (_, Some(climb)) if !climb.is_more_blocks => (Reason::Enlarged, Some(climb.growth)),
            (Trend::JustStopped, _) => (Reason::JustStopped, None),
            (Trend::Unsure, _) if repeated.steps() >= FEWEST_STEPS => (Reason::Unsure, None),
            (Trend::Unsure, _) => (Reason::TooFew, None),
            _ if is_on_every_call => (Reason::TooFew, None),
            (_, Some(_))
                if tally.born > tally.blocks.into() && repeated.steps() >= FEWEST_STEPS =>
            {
                (Reason::MayBeInUse, None)
            }
            _ if !has_turned_over
                && is_refilling
                && trend::find(&repeated).0 > Trend::JustStopped =>
            {
                (Reason::MayBeInUse, None)
            }
            _ if history.is_none() && f64::from(tally.rises) >= FEWEST_STEPS => {
                (Reason::NoHistory, None)
            }
            _ if self.evidence.bound.has_sizes => match self.trend_of(&self.survivors) {
                (_, Some(growth)) if growth.total >= LARGE_CACHE => (Reason::Steady, Some(growth)),
                (Trend::Steady, _) => (Reason::NewSizes, None),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// What a rise comes to, given what is known to limit the site.
    fn within_bound(&self, (reason, growth): (Reason, Option<Growth>)) -> (Reason, Option<Growth>) {
        let tally = self.evidence.tally;
        let blocks_per_call = tally.born as f64 / tally.calls.max(1) as f64;
        let calls =
            self.survivors.steps().min(self.survivors.sum(|part| part.blocks) / blocks_per_call);
        let to_the_end = || {
            self.trend_of(&Series::of(&self.cohorts, Keeper::Application, self.evidence).repeated())
        };
        let reason = match self.evidence.bound {
            Bound { is_small_cache: true, .. } => Reason::SmallCache,
            Bound { objects: Some((most, verdict)), .. }
                if calls <= most as f64 && reason != Reason::Enlarged =>
            {
                match verdict {
                    Verdict::Inconclusive => Reason::WithObjects,
                    _ if self.has_come_back() => Reason::CameBack,
                    Verdict::Returned if growth.is_some() => Reason::KeptForReuse,
                    _ if f64::from(tally.rises) < FEWEST_STEPS => Reason::Once,
                    _ => Reason::ForObjects,
                }
            }
            Bound { is_in_container: true, .. }
                if reason == Reason::Steady && to_the_end().1.is_none() =>
            {
                Reason::InContainer
            }
            _ => reason,
        };
        (reason, growth)
    }

    fn has_come_back(&self) -> bool {
        let tally = self.evidence.tally;
        let fall = tally.peak.saturating_sub(tally.kept());
        tally.rises >= 3 && fall > 0 && 2 * fall >= tally.peak.saturating_sub(tally.first_level)
    }

    /// What to call a site that does not grow.
    fn at_rest(&self) -> Reason {
        let Evidence { tally, history, .. } = *self.evidence;
        let most_blocks = history.map_or(0, |history| history.most_blocks);
        let deaths = tally.born.saturating_sub(tally.blocks.into());
        let is_dense =
            2 * u64::from(tally.rises) > tally.peak_call.saturating_sub(tally.first_call) + 1;
        if f64::from(tally.rises) < FEWEST_STEPS && !(tally.rises >= 3 && is_dense) {
            if self.has_come_back() { Reason::CameBack } else { Reason::Once }
        } else if deaths as f64 >= MARGIN * most_blocks as f64 {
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
