//! The blocks that never came back, by when they were born.

use super::evidence::{Evidence, Keeper};
use super::thresholds::{MARGIN, TURNOVERS};
use gputrack_ledger::{Cohort, Cohorts};

/// What is left of one cohort.
#[derive(Clone, Copy, Debug)]
pub struct Survivors {
    pub cohort: Cohort,
    /// Its first and last birth, by the clock that the site is timed by.
    pub first: f64,
    pub last: f64,
    pub size: f64,
    pub blocks: f64,
    /// How many calls they can be from.
    pub steps: f64,
}

/// Survivors, oldest first, and the latest time at which one of them could have been born.
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub parts: Vec<Survivors>,
    pub end: f64,
}

/// A site's cohorts at the end of the work: what a teardown freed had survived until then.
pub fn at_end_of_work(evidence: &Evidence) -> Option<Cohorts> {
    let mut cohorts = evidence.history?.cohorts;
    cohorts.put_calls_in_order();
    if evidence.keeper == Keeper::Application {
        cohorts.advance(evidence.end);
    }
    if evidence.teardown.is_none() {
        cohorts.bury();
    } else if is_batch(&cohorts, evidence) {
        // Its end says nothing of how long the rest may yet live.
        let dead = cohorts.dead;
        cohorts.bury();
        cohorts.dead = dead;
    }
    Some(cohorts)
}

/// Those that are alive, and those that a teardown may have freed.
fn surviving_blocks(cohort: &Cohort) -> u64 {
    u64::from(cohort.blocks) + u64::from(cohort.released_blocks)
}

/// Whether the released objects were made with no work in between, and then released in turn.
/// A site that turned over meanwhile was at work.
fn is_batch(cohorts: &Cohorts, evidence: &Evidence) -> bool {
    let released = || cohorts.all().iter().filter(|cohort| cohort.released_blocks > 0);
    let Some((first, last)) = released().next().zip(released().next_back()) else { return false };
    let calls = last.last_call.saturating_sub(first.first_call);
    // However many of the API's earlier and later calls were the site's.
    let fewest_made = evidence.counters.calls.saturating_sub(evidence.calls.saturating_sub(calls));
    let kept: u64 = cohorts.all().iter().map(surviving_blocks).sum();
    evidence.keeper == Keeper::Application
        && evidence.is_one_by_one
        && last.last.since(first.first) <= calls
        && fewest_made.saturating_sub(kept) < TURNOVERS * kept
}

/// Whether the site has given back all that it ever held, several times over.
pub fn has_turned_over(cohorts: &Cohorts, evidence: &Evidence) -> bool {
    let deaths = evidence.counters.born.saturating_sub(evidence.counters.blocks.into());
    deaths >= TURNOVERS.saturating_mul(cohorts.most_blocks).max(1)
}

impl Series {
    pub fn of(cohorts: &Cohorts, keeper: Keeper, evidence: &Evidence) -> Self {
        let time =
            |tick: u64, call: u64| if keeper == Keeper::Application { tick } else { call } as f64;
        let part = |&cohort: &Cohort| {
            let blocks = surviving_blocks(&cohort) as f64;
            let first = time(cohort.first.0, cohort.first_call);
            Survivors {
                cohort,
                first,
                last: time(cohort.last.0, cohort.last_call).max(first),
                size: cohort.size as f64 + cohort.released_size as f64,
                blocks,
                // A part of a block, which realloc or mremap added, is no block.
                steps: f64::from(cohort.calls).min(blocks).max(1.0),
            }
        };
        let parts = cohorts.all().iter().map(part).filter(|part| part.size + part.blocks > 0.0);
        Self { parts: parts.collect(), end: time(evidence.end.0, evidence.calls) }
    }

    pub fn sum(&self, of: impl Fn(&Survivors) -> f64) -> f64 {
        self.parts.iter().map(of).sum()
    }

    pub fn steps(&self) -> f64 {
        self.sum(|part| part.steps)
    }

    /// Keeps so many of each part's steps, with their share of its blocks.
    fn keeping(&self, steps: impl Fn(&Survivors) -> f64) -> Self {
        let scale = |part: &Survivors| {
            let steps = steps(part).min(part.steps);
            let share = steps / part.steps;
            Survivors { size: part.size * share, blocks: part.blocks * share, steps, ..*part }
        };
        Self {
            parts: self.parts.iter().map(scale).filter(|part| part.steps > 0.0).collect(),
            ..*self
        }
    }

    /// Without those from some time on, which then counts as silence up to `end`.
    pub fn before(&self, time: f64, end: f64) -> Self {
        let share = |part: &Survivors| {
            ((time - part.first) / (part.last - part.first + 1.0)).clamp(0.0, 1.0)
        };
        let mut parts = self.keeping(|part| part.steps * share(part)).parts;
        parts.iter_mut().for_each(|part| part.last = part.last.min(time));
        Self { parts, end }
    }

    /// Without what calls kept the first time that they did some work.
    pub fn repeated(&self) -> Self {
        self.keeping(|part| part.cohort.calls.saturating_sub(part.cohort.first_times).into())
    }

    /// Those that nothing points to. Stale pointers hide some, so most stand for all.
    pub fn lost(&self) -> Self {
        let lost = |part: &Survivors| f64::from(part.cohort.lost);
        let alive = self.sum(|part| part.cohort.blocks.into());
        match self.sum(lost) {
            0.0 => Self::default(),
            most if 2.0 * most >= alive => self.keeping(|part| part.cohort.blocks.into()),
            _ => self.keeping(lost),
        }
    }

    /// Without those that may still be in use: the ones that are both young and among the newest,
    /// as measured by the blocks that died. That takes care of queues, batches and evicting caches.
    pub fn old(&self, cohorts: &Cohorts, evidence: &Evidence) -> Self {
        let is_habit = !cohorts.has_fallen_once() || has_turned_over(cohorts, evidence);
        let longest = if is_habit { cohorts.dead.longest as f64 } else { 0.0 };
        // By Little's law, this many blocks that live so long would make up the lives seen.
        let depth = cohorts.dead.sum as f64 / longest.max(1.0);
        let mut newer = self.sum(|part| part.blocks);
        let mut is_old = |part: &&Survivors| {
            newer -= part.blocks;
            evidence.counters.last_birth.since(part.cohort.last) as f64 >= MARGIN * longest
                || newer >= MARGIN * depth
        };
        let parts: Vec<Survivors> = self.parts.iter().take_while(&mut is_old).copied().collect();
        // The time in which the young ones were born is no silence.
        let young = self.parts.get(parts.len()).zip(self.parts.last());
        let end = self.end - young.map_or(0.0, |(first, last)| last.last - first.first);
        Self { parts, end: end - self.hidden_by_teardown(longest, evidence) }
    }

    /// The newest objects that a teardown frees are no older than others were when they died, so they
    /// are not among the survivors. If the level went on rising, their time is no silence either.
    fn hidden_by_teardown(&self, longest_life: f64, evidence: &Evidence) -> f64 {
        self.before_last_rise(evidence).map_or(0.0, |it| longest_life.min(self.end - it.last))
    }

    /// The newest survivors of a site that was torn down, if its level went on rising after them.
    pub fn before_last_rise(&self, evidence: &Evidence) -> Option<&Survivors> {
        let is_torn_down = evidence.keeper == Keeper::Application && evidence.teardown.is_some();
        let is_earlier = |it: &&Survivors| it.cohort.last_call < evidence.counters.peak_call;
        self.parts.last().filter(is_earlier).filter(|_| is_torn_down)
    }
}
