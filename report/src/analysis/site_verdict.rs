//! One site of a finding, judged alone.

use super::facts::Facts;
use crate::judge::{self, Bound, Evidence, Growth, Judgement, Keeper, Teardown};
use crate::model::{Reason, Resource, Verdict};
use gputrack_apis::habits::{Purpose, purpose};
use gputrack_ledger::Counters;
use gputrack_ledger::History;

use gputrack_ledger::{RESOURCES, Site, SiteId};
use gputrack_ledger::{Releaser, Tick};

pub struct SiteVerdict {
    pub id: SiteId,
    /// With its last cycle closed.
    pub record: Site,
    pub judgement: Judgement,
    /// What it was judged against: its source's calls, or the runs of its line.
    pub calls: u64,
    /// When it last reached a new height, as nearly as is known.
    pub last_peak: Tick,
    /// How many blocks the judgement's `kept` is in.
    pub kept_blocks: u64,
    /// The most blocks that it had at once.
    pub most_blocks: u64,
    /// Whether its blocks are worth a search for pointers.
    pub may_be_lost: bool,
}

/// A site's figures at the end of the run. Most sites have no history, and one is too large to move.
pub fn closed(facts: &Facts, site: &Site) -> (Counters, Option<Box<History>>) {
    let mut history =
        site.history.index().and_then(|_| facts.ledger.history_of(site).map(Box::new));
    let mut counters = site.counters;
    counters.advance(
        history.as_deref_mut(),
        calls_of(facts, site).max(counters.cycle).saturating_add(1),
    );
    (counters, history)
}

fn calls_of(facts: &Facts, site: &Site) -> u64 {
    let of_source = || facts.sources.get(site.source.index()).map_or(0, |source| source.calls);
    if site.counts_runs() { site.counters.cycle } else { of_source() }
}

/// A wait, or a call of the same API, that frees everything is a flush.
fn teardown(facts: &Facts, site: &Site, history: &History) -> Option<Teardown> {
    match history.cohorts.releaser()? {
        // It is the application that allocated these, so its own tidying up is a teardown too.
        _ if site.is_between_calls() => Some(Teardown::Application),
        (Releaser::Call(source), _) if source == site.source.0 => None,
        (Releaser::Call(source), _)
            if purpose(&facts.sources.get(usize::from(source))?.name) == Purpose::Wait =>
        {
            None
        }
        (Releaser::Application | Releaser::Worker, _) => None,
        (_, true) => Some(Teardown::Exit),
        (Releaser::Library, false) => Some(Teardown::Destructor),
        (Releaser::Call(source), false) => Some(Teardown::Call(source.into())),
    }
}

/// As opposed to all at once, by a reset or by their parent's end.
fn is_one_by_one(facts: &Facts, history: &History) -> bool {
    let released = history.cohorts.all().iter().map(|cohort| u64::from(cohort.released_blocks));
    let Some((Releaser::Call(source), _)) = history.cohorts.releaser() else { return false };
    facts.sources.get(usize::from(source)).is_some_and(|source| source.calls >= released.sum())
}

/// A program keeps an event, or the pinned memory of an upload, until the GPU has got to it.
fn is_for_queued_work(facts: &Facts, site: &Site) -> bool {
    let is_event = |total: Site| facts.ledger.text(total.handle_type) == "event";
    let is_pinned = RESOURCES.get(usize::from(site.resource)) == Some(&Resource::Pinned);
    site.is_applications()
        && (is_pinned || facts.ledger.sites.get(site.total.index()).is_some_and(is_event))
}

fn evidence<'a>(
    facts: &'a Facts,
    site: &Site,
    counters: &'a Counters,
    history: Option<&'a History>,
) -> Option<Evidence<'a>> {
    Some(Evidence {
        counters,
        history,
        calls: calls_of(facts, site).max(counters.peak_call),
        threads: facts.sources.get(site.source.index())?.threads,
        end: facts.end,
        keeper: if site.is_applications() { Keeper::Application } else { Keeper::Library },
        teardown: history.and_then(|history| teardown(facts, site, history)),
        is_one_by_one: history.is_some_and(|history| is_one_by_one(facts, history)),
        is_unsearched: site.is_applications()
            && !site.is_between_calls()
            && counters.blocks > 0
            && site.lost | site.referenced == 0,
        is_for_queued_work: is_for_queued_work(facts, site),
        bound: Bound::default(),
        work: &facts.work,
    })
}

/// What a teardown has freed is taken to have been in blocks of the usual size.
fn blocks_in(kept: u64, counters: &Counters, history: Option<&History>) -> u64 {
    let (level, blocks) = (counters.level as f64, f64::from(counters.blocks));
    let cohorts = history.filter(|_| kept > counters.level).map_or(&[][..], |it| it.cohorts.all());
    let (size, blocks) = cohorts.iter().fold((level, blocks), |(size, blocks), cohort| {
        (size + cohort.released_size as f64, blocks + f64::from(cohort.released_blocks))
    });
    let count = if size > 0.0 { (kept as f64 * blocks / size).round() as u64 } else { 0 };
    count.max(kept.min(1))
}

/// What the totals have against a site's growth.
fn objection(
    facts: &Facts,
    id: SiteId,
    site: &Site,
    last_peak: Tick,
    growth: &Growth,
) -> Option<Reason> {
    let total = facts.ledger.sites.get(site.total.index()).filter(|_| id != site.total);
    let history = total.and_then(|total| facts.ledger.history_of(&total));
    if history.is_some_and(|total| judge::only_replaces(growth, &total)) {
        return Some(Reason::Once);
    }
    facts.standby.as_ref()?.objection(site, last_peak, growth)
}

impl SiteVerdict {
    /// None for a site that kept nothing.
    pub fn judge(facts: &Facts, id: SiteId, site: Site, bound: Bound) -> Option<Self> {
        let (counters, history) = closed(facts, &site);
        let mut evidence =
            Evidence { bound, ..evidence(facts, &site, &counters, history.as_deref())? };
        // Modules are never searched for, and a warm-up that has stopped compiling is no doubt.
        evidence.is_unsearched &= !bound.is_for_new_code;
        let last_peak = history.as_deref().map(History::last_peak).filter(|tick| tick.0 > 0);
        let last_peak = last_peak.unwrap_or(counters.last_birth);
        let mut judgement = judge::judge(&evidence)?;
        if let Some(growth) = judgement.growth.filter(|_| judgement.reason != Reason::Lost)
            && let Some(reason) = objection(facts, id, &site, last_peak, &growth)
        {
            (judgement.reason, judgement.growth) = (reason, None);
        }
        Some(Self {
            id,
            kept_blocks: blocks_in(judgement.kept, &counters, history.as_deref()),
            record: Site { counters, ..site },
            judgement,
            calls: evidence.calls,
            last_peak,
            most_blocks: history
                .as_ref()
                .map_or(counters.blocks.into(), |history| history.cohorts.most_blocks),
            may_be_lost: judge::may_be_lost(&evidence),
        })
    }

    /// The same for all the callers of one helper.
    pub fn place(&self) -> SiteId {
        if self.record.has_outer_frames() { self.record.first_caller } else { self.id }
    }

    pub fn growth(&self) -> Option<&Growth> {
        self.judgement.growth.as_ref()
    }

    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict()
    }
}
