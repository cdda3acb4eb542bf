//! Why a library can't be blamed, although nothing of the application's is known to hold the growth.

use super::case::Case;
use crate::analysis::facts::SourceFacts;
use crate::analysis::groups::{Group, pins};
use crate::analysis::site_verdict::SiteVerdict;
use crate::judge::thresholds::FEWEST_REPEATS;
use crate::model::{Blame, FindingKey, Kind, Reachability, Verdict};
use gputrack_apis::handles;
use gputrack_apis::handles::brackets::{BRACKETS, Bracket};
use gputrack_apis::{Ecosystem, Family};

/// Whether objects could hold an API's memory in some way that the handle table doesn't know.
fn may_hold(holder: &FindingKey, memory: &FindingKey) -> bool {
    let ecosystem = |key: &FindingKey| Family::by_name(&key.library).map(|family| family.ecosystem);
    // Unlike OpenCL's, a CUDA event refers to nothing, and no library keeps anything for one.
    let is_inert = holder.handle_type.as_deref() == Some("event")
        && matches!(ecosystem(holder), Some(Ecosystem::Cuda | Ecosystem::Hip))
        && !["cudart", "cuda", "hip"].contains(&&*memory.library);
    // A family that the user added may be built on anything.
    !is_inert && ecosystem(holder).zip(ecosystem(memory)).is_none_or(|(a, b)| a == b)
}

impl Case<'_> {
    pub fn doubt(&self, index: usize) -> Option<Blame> {
        self.objects_pile_up(index)
            .or_else(|| self.left_open(index))
            .or_else(|| self.unseen_entry(index))
            .or_else(|| self.unknown_duty(index))
    }

    fn objects_pile_up(&self, index: usize) -> Option<Blame> {
        let group = &self.groups[index];
        // A pool that a library keeps for reuse is still referenced.
        let is_lost = self.findings[index].reachability == Some(Reachability::Lost);
        let is_batch =
            |site: &SiteVerdict| site.record.counters.peak_call >= site.record.counters.cycle / 2;
        let piles_up = |other: &Group, site: &SiteVerdict| match site.verdict() {
            Verdict::Growing => may_hold(&other.key, &group.key),
            Verdict::Inconclusive => pins(&other.key, &group.key),
            Verdict::Returned => !is_lost && is_batch(site) && pins(&other.key, &group.key),
            _ => false,
        };
        let suspect = |other: &&Group| {
            other.key.kind.is_gpu_library()
                && other
                    .sites
                    .iter()
                    .any(|site| site.record.is_applications() && piles_up(other, site))
        };
        let other = self.groups.iter().find(suspect)?;
        let most = other.total.counters.peak.max(other.total.counters.level);
        Some(Blame::PileUp { key: other.key.clone(), most })
    }

    /// As when `ncclGroupStart` was called 200 times, and `ncclGroupEnd` never.
    fn left_open(&self, index: usize) -> Option<Blame> {
        let ecosystem = |family| Family::by_name(family).map(|family| family.ecosystem);
        let key = &self.groups[index].key;
        // What stays open in one library is no reason for another's growth, unless it collects calls.
        let sources = |bracket: &Bracket, names: &'static str| {
            let collects = bracket.collects;
            self.facts.sources.iter().filter(move |source| {
                source.kind == Kind::Call
                    && names.split(' ').any(|name| name == source.name)
                    && (source.family == key.library
                        || (collects && ecosystem(&source.family) == ecosystem(&key.library)))
            })
        };
        BRACKETS.iter().find_map(|bracket| {
            let calls = |names| {
                sources(bracket, names)
                    .fold(0, |sum, source: &SourceFacts| source.calls.saturating_add(sum))
            };
            let (opened, closed) = (calls(bracket.opens), calls(bracket.closes));
            let are_many = |calls: u64| calls as f64 >= FEWEST_REPEATS;
            // A loop of them can be caught with one open, by a kill or a report on a live process.
            let one_is_enough = bracket.collects && opened > closed && !are_many(opened);
            let opener = sources(bracket, bracket.opens).max_by_key(|source| source.calls)?;
            (are_many(opened.saturating_sub(closed)) || one_is_enough).then(|| Blame::LeftOpen {
                api: opener.name.clone(),
                opened,
                closed,
            })
        })
    }

    /// A library whose calls are the outermost was entered through a function that isn't wrapped,
    /// as TensorRT's virtual ones are.
    fn unseen_entry(&self, index: usize) -> Option<Blame> {
        let caller = self.calling_library(index).filter(|file| !file.static_family)?;
        let name = caller.family.as_deref()?;
        Some(Blame::UnseenEntry(Family::by_name(name).map_or(name, |it| it.title).to_owned()))
    }

    fn unknown_duty(&self, index: usize) -> Option<Blame> {
        let group = &self.groups[index];
        let uncovered = |source: &&SourceFacts| {
            let family = Family::by_name(&source.family);
            let repeated = source.name == group.key.api || source.calls as f64 >= FEWEST_REPEATS;
            source.kind == Kind::Call
                && source.family == group.key.library
                && repeated
                && !family.is_some_and(|family| handles::covers(family, &source.name))
        };
        let source =
            self.facts.sources.iter().find(uncovered).filter(|_| group.key.kind != Kind::Load)?;
        Some(Blame::UnknownApi(source.name.clone()))
    }
}
