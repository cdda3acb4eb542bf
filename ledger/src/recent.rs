//! A ledger as it would be if the blocks from before some moment had never been born.

use super::cohorts::Cohort;
use super::counters::Counters;
use super::history::History;
use super::moment::Tick;
use super::site::{HistoryId, Site};
use super::snapshot::Snapshot;
use super::table::Records;

impl Snapshot<'_> {
    /// `place` is that of a point.
    pub fn forget_before(&mut self, place: u64) {
        // A site that is known by its line has its births after the call of their tick.
        let start =
            |site: &Site| Tick(if site.is_between_calls() { place / 2 } else { place.div_ceil(2) });
        let mut histories: Vec<History> = self.histories.iter().collect();
        let mut forget = |counters: &mut Counters, history: HistoryId, start: Tick| match history
            .index()
            .and_then(|index| histories.get_mut(index))
        {
            _ if counters.last_birth < start => *counters = Counters::default(),
            Some(history) => forget_before(counters, history, start),
            None => {}
        };
        let mut sites: Vec<Site> = self.sites.iter().collect();
        let mut in_regions: Vec<_> = self.sites_in_regions.iter().collect();
        for part in &mut in_regions {
            let start = sites.get(part.site.index()).map(start).unwrap_or_default();
            forget(&mut part.counters, part.history, start);
        }
        for site in &mut sites {
            let start = start(site);
            forget(&mut site.counters, site.history, start);
        }
        self.sites = Records::owned(&sites);
        self.histories = Records::owned(&histories);
        self.sites_in_regions = Records::owned(&in_regions);
    }
}

fn forget_before(counters: &mut Counters, history: &mut History, start: Tick) {
    if history.cohorts.all().first().is_none_or(|oldest| oldest.first >= start) {
        return;
    }
    let finest = if history.recent.all().is_empty() { history.cohorts } else { history.recent };
    let cohorts = finest.with_lives_of(&history.cohorts).since(start);
    let Some(&first) = cohorts.all().first() else { return *counters = Counters::default() };
    let sum = |of: fn(&Cohort) -> u64| cohorts.all().iter().map(of).fold(0, u64::saturating_add);
    let (level, released) = (sum(|cohort| cohort.size), sum(|cohort| cohort.released_size));
    let (blocks, calls) = (sum(|cohort| cohort.blocks.into()), sum(|cohort| cohort.calls.into()));

    let released_in_all = history.cohorts.all().iter().map(|cohort| cohort.released_size);
    let kept = released_in_all.fold(counters.level, u64::saturating_add);
    let older = kept.saturating_sub(level.saturating_add(released));
    let older_blocks = u64::from(counters.blocks).saturating_sub(blocks);
    history.cohorts = cohorts;
    history.lows.forget_before(start);
    history.cohorts.most_blocks = cohorts.most_blocks.saturating_sub(older_blocks);
    history.curve.levels.iter_mut().for_each(|level| *level = level.saturating_sub(older));
    history.peaks.iter_mut().for_each(|peak| peak.level = peak.level.saturating_sub(older));

    // A block that is replaced by ever larger ones had its earlier size already.
    let before = history.peaks.iter().rfind(|peak| peak.tick < start && peak.level > 0);
    (counters.first_call, counters.first_level) = match before {
        Some(peak) => (peak.call, peak.level),
        None => (first.first_call, first.size / u64::from(first.calls.max(1))),
    };
    if older > 0 {
        counters.new_peaks = counters.new_peaks.min(calls.try_into().unwrap_or(u32::MAX));
    }
    (counters.level, counters.blocks) = (level, blocks as u32);
    counters.peak = counters.peak.saturating_sub(older);
    counters.peak_call = counters.peak_call.max(counters.first_call);
    counters.born = counters.born.saturating_sub(older_blocks);
    counters.fall_at_exit = counters.fall_at_exit.min(released as i64);
}
