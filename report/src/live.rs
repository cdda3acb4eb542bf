//! Describes sites to the running program itself. The pytest plugin compares their levels.

use crate::analysis::caches::cache_of;
use crate::analysis::facts::Facts;
use crate::analysis::groups::{key_of, pins};
use crate::analysis::holders::Holders;
use crate::analysis::{pools, stacks};
use crate::model::callers::source_line;
use crate::model::{FindingKey, Kind, Resource, Warning};
use crate::text::{frames, holders, phrases, printable};
use gputrack_ledger::{Site, SiteId, Snapshot, Tick};
use serde::Serialize;

#[derive(Serialize)]
pub struct Description {
    /// Why a level that stays the same may hide growth.
    gaps: Vec<String>,
    sites: Vec<Described>,
}

#[derive(Serialize)]
struct Described {
    id: u32,
    /// The sites of one API and resource have the same one.
    total: u32,
    #[serde(flatten)]
    key: FindingKey,
    subject: String,
    is_applications: bool,
    /// The known cache that holds it, or whose objects pin it.
    cache: Option<&'static str>,
    outline: Option<String>,
    /// The sentences on what holds it, and on what to change.
    holders: Vec<String>,
    file: Option<String>,
    line: Option<u32>,
}

impl Description {
    /// For a process that has no ledger yet.
    pub fn of_warnings<'a>(warnings: impl Iterator<Item = &'a Warning>) -> Self {
        let gaps = warnings
            .filter(|it| it.leaves_a_gap())
            .map(|warning| printable(&warning.message).into_owned());
        Self { gaps: gaps.collect(), sites: Vec::new() }
    }

    /// It leaves out the totals, the samples between calls, and a reserve whose blocks are seen.
    pub fn of_sites(ledger: &Snapshot, ids: &[SiteId], with_stacks: bool) -> Self {
        let facts = Facts::read(ledger);
        let read = |&id: &SiteId| {
            let site = ledger.sites.get(id.index()).filter(|site| site.total != id)?;
            let key = key_of(&facts, &site).filter(|key| key.kind != Kind::Heap)?;
            (!pools::is_seen_reserve(&facts, &key, &site)).then_some((id, key, site))
        };
        let found: Vec<(SiteId, FindingKey, Site)> = ids.iter().filter_map(read).collect();
        let caches: Vec<_> = (found.iter())
            .filter(|(_, key, _)| key.resource == Resource::Handle)
            .filter_map(|(_, key, site)| Some((key, cache_of(&facts, key, site)?)))
            .collect();
        let wanted = found.iter().filter(|_| with_stacks).map(|(_, _, site)| site);
        let mut stacks = stacks::of_sites(&facts, wanted).into_iter();

        let held = Holders::read(&facts);
        let describe = |(id, key, site): &(SiteId, FindingKey, Site)| {
            let pinning = || caches.iter().find(|(holder, _)| pins(holder, key)).map(|at| at.1);
            let pinning = || pinning().filter(|_| !site.is_applications());
            let (stack, found) = (stacks.next(), held.of_site(&facts, key, *id, Tick(0)));
            let lines =
                holders::lines(&found).into_iter().chain(holders::advice(&found).map(Into::into));
            let place = stack.as_ref().and_then(source_line);
            Described {
                id: id.0,
                total: site.total.0,
                key: key.clone(),
                subject: printable(&phrases::subject(key)).into_owned(),
                is_applications: site.is_applications(),
                cache: cache_of(&facts, key, site).or_else(pinning).map(|cache| cache.name),
                outline: stack.as_ref().map(|stack| printable(&frames::outline(stack)).into()),
                holders: lines.map(|line| printable(&line).into()).collect(),
                file: place.map(|(file, _)| file.to_owned()),
                line: place.map(|(_, line)| line),
            }
        };
        let warnings = ledger.warnings();
        Self { sites: found.iter().map(describe).collect(), ..Self::of_warnings(warnings.iter()) }
    }
}
