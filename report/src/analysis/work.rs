//! What the program does over and over, which a site's rise is held against.

use super::facts::SourceFacts;
use super::stacks;
use super::steps::Loop;
use crate::judge::thresholds::{FEWEST_REPEATS, TURNOVERS};
use crate::judge::{Calls, Cycle, Work};
use crate::model::Kind;
use gputrack_apis::habits::{Purpose, purpose};
use gputrack_ledger::{Point, Site, SiteId, Snapshot, Tick};

pub fn of(ledger: &Snapshot, sources: &[SourceFacts]) -> Work {
    let calls_to = |wanted| {
        let apis = sources.iter().filter(|it| it.kind == Kind::Call && purpose(&it.name) == wanted);
        apis.fold(0, |sum, source| source.calls.saturating_add(sum))
    };
    let then =
        |Point { place, computed, waited, .. }| (Tick(place / 2), Calls { computed, waited });
    let turns_over = |site: &Site| {
        ledger
            .history_of(site)
            .is_none_or(|it| it.cohorts.dead.count / TURNOVERS >= it.cohorts.most_blocks)
    };
    // A runtime's own threads have no line of the user's.
    let is_in_python =
        |site: &Site| site.counts_runs() && stacks::python_lines(ledger, site).next().is_some();
    let cycle = |(id, site): (SiteId, Site)| {
        // The heap's sites have only samples.
        let is_counted = sources.get(site.source.index())?.kind != Kind::Heap && site.total != id;
        let (last_birth, calls) = (site.counters.last_birth, site.counters.calls);
        (is_counted
            && site.is_applications()
            && calls as f64 >= FEWEST_REPEATS
            && turns_over(&site))
        .then_some(())?;
        let first_birth = Loop::of(&site).map_or(site.first_birth, |it| *it.ticks.start());
        let turns = if is_in_python(&site) { calls } else { 0 };
        Some(Cycle {
            first_birth,
            last_birth,
            period: last_birth.since(first_birth) / calls,
            turns,
        })
    };
    Work {
        calls: Calls { computed: calls_to(Purpose::Compute), waited: calls_to(Purpose::Wait) },
        earlier: ledger.points.iter().map(then).collect(),
        cycles: (0..).map(SiteId).zip(ledger.sites.iter()).filter_map(cycle).collect(),
    }
}
