//! What falls short of growth, but can't be called rest.

use super::ending;
use super::evidence::Evidence;
use super::site::Site;
use super::survivors::{Series, Survivors, has_turned_over};
use super::thresholds::{
    ENOUGH_REPEATS, FEWEST_IN_DOUBT, FEWEST_REPEATS, LARGE_DOUBT, MARGIN, OVERDUE, SLOWING,
    TEARDOWN,
};
use super::trend::{self, Trend};
use crate::model::Reason;
use gputrack_ledger::Level;

impl Site<'_> {
    pub(super) fn doubt(&self, trend: Trend, repeated: &Series) -> Option<Reason> {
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
            _ if ending::was_start_up(self.evidence) && !self.are_some_lost() => return None,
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
            _ if self.was_ever_larger() => Reason::EverLarger,
            _ if self.evidence.is_unsearched && was_steady() => Reason::Unsearched,
            _ => return None,
        })
    }

    pub(super) fn are_some_lost(&self) -> bool {
        self.survivors.repeated().lost().steps() >= FEWEST_REPEATS / MARGIN
    }

    /// Whether a few blocks set records on a good part of all runs, and to the end. Random sizes set ever
    /// fewer. A pool hands out more than was asked for, so the pace need not be even.
    fn was_ever_larger(&self) -> bool {
        let Evidence { counters, history, calls, bound, .. } = *self.evidence;
        let records = u64::from(counters.new_peaks);
        bound.may_accumulate
            && counters.peak >= LARGE_DOUBT
            && records >= ENOUGH_REPEATS.max(calls / TEARDOWN)
            && counters.peak_call >= calls - calls / TEARDOWN
            && history.is_some_and(|it| (it.cohorts.most_blocks as f64) < FEWEST_REPEATS)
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
}
