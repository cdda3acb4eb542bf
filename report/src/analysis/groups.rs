//! The sites of one source, resource and device, which become one finding.

use super::facts::Facts;
use super::site_verdict::SiteVerdict;
use super::standby::Standby;
use crate::judge::thresholds::TOLERANCE;
use crate::judge::{Bound, Growth};
use crate::model::{FindingKey, Kind, Verdict};
use gputrack_apis::Family;
use gputrack_apis::handles;
use gputrack_ledger::RESOURCES;
use gputrack_ledger::{Site, SiteId};
use std::collections::BTreeMap;

pub struct Group {
    pub key: FindingKey,
    pub source: usize,
    /// The ledger's total of the sites.
    id: SiteId,
    pub total: Site,
    pub site_ids: Vec<SiteId>,
    /// The sites that kept something, the weightiest first.
    pub sites: Vec<SiteVerdict>,
    /// All of them as one, where that shows growth that they don't show apart.
    summed: Option<SiteVerdict>,
}

/// One group for each total in the ledger, those that kept nothing too. None is judged yet.
pub fn gather(facts: &Facts) -> Vec<Group> {
    let mut groups: BTreeMap<SiteId, Group> = BTreeMap::new();
    for (id, site) in (0..).map(SiteId).zip(facts.ledger.sites.iter()) {
        if site.total == id {
            groups.extend(Group::new(facts, id, site).map(|group| (id, group)));
        } else if let Some(group) = groups.get_mut(&site.total).filter(|_| !site.is_for_standby()) {
            group.site_ids.push(id);
        }
    }
    groups.into_values().collect()
}

/// The finding that a site belongs to.
pub fn key_of(facts: &Facts, site: &Site) -> Option<FindingKey> {
    let (source, total) =
        (facts.sources.get(site.source.index())?, facts.ledger.sites.get(site.total.index())?);
    Some(FindingKey {
        api: source.name.clone(),
        library: source.family.clone(),
        kind: source.kind,
        resource: *RESOURCES.get(usize::from(site.resource))?,
        handle_type: facts.ledger.optional_text(total.handle_type),
        device: total.device.checked_sub(1),
        in_workers: false,
    })
}

pub fn is_same_api(one: &FindingKey, other: &FindingKey) -> bool {
    (&one.api, &one.library) == (&other.api, &other.library)
}

/// Whether what `memory`'s API allocates stays for as long as `holder`'s objects do.
pub fn pins(holder: &FindingKey, memory: &FindingKey) -> bool {
    let noun = holder.object_type();
    let families = Family::by_name(&holder.library).zip(Family::by_name(&memory.library));
    is_same_api(holder, memory)
        || families.is_some_and(|(of, family)| handles::pins(of, noun, family, &memory.api))
}

impl Group {
    fn new(facts: &Facts, id: SiteId, site: Site) -> Option<Self> {
        let key = key_of(facts, &site)?;
        let (site_ids, sites, source) = (Vec::new(), Vec::new(), site.source.index());
        Some(Self { key, source, id, total: site, site_ids, sites, summed: None })
    }

    /// Judges each site, and their sum for a leak that is spread over many.
    pub fn judge(&mut self, facts: &Facts, bound: impl Fn(&Site) -> Bound) {
        let judge = |&id: &SiteId| {
            let site = facts.ledger.sites.get(id.index())?;
            SiteVerdict::judge(facts, id, site, bound(&site))
        };
        self.sites = self.site_ids.iter().filter_map(judge).collect();
        let weight = |site: &SiteVerdict| {
            site.growth().map_or(site.record.counters.peak, |growth| growth.total)
        };
        self.sites.sort_by_key(|site| (site.verdict(), std::cmp::Reverse(weight(site))));

        // The sum has the bound of its weightiest site. New code from many call paths is start-up.
        let lead = self.sites.first().map_or(self.total, |site| site.record);
        let bound = Bound { is_for_new_code: false, ..bound(&lead) };
        let summed = SiteVerdict::judge(facts, self.id, self.total, bound);
        // In standby the sum also has what only replaced unrecorded memory.
        let has_stood_by = facts.standby.as_ref().is_some_and(Standby::has_stood_by);
        let summed =
            summed.filter(|_| !has_stood_by || self.sites.iter().all(|it| it.growth().is_none()));
        self.summed = summed.filter(|sum| sum.growth().is_some_and(|all| self.is_more(all)));
    }

    /// Whether the sum's growth is more than the sites show apart, beyond the error of both.
    fn is_more(&self, all: &Growth) -> bool {
        let apart = |of: fn(&Growth) -> f64| -> f64 {
            self.sites.iter().filter_map(SiteVerdict::growth).map(of).sum()
        };
        let (rate, total) = (apart(|it| it.per_call), apart(|it| it.total as f64));
        let is_same_unit = !self.sites.iter().any(|site| site.record.counts_runs());
        // Otherwise the rest is a start-up that went through many call paths.
        let middle = all.first_birth.0.midpoint(all.last_birth.0);
        let others_rise_late =
            self.sites.iter().any(|it| it.growth().is_none() && it.last_peak.0 > middle);
        rate == 0.0
            || (is_same_unit
                && others_rise_late
                && all.noise == 0.0
                && all.per_call > rate * (1.0 + 1e-9))
            || (self.key.kind == Kind::Heap && total < (1.0 - TOLERANCE) * all.total as f64)
    }

    /// The sites whose figures make the finding's, the weightiest first.
    pub fn counted(&self) -> &[SiteVerdict] {
        if self.summed.is_some() { self.summed.as_slice() } else { &self.sites }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.counted().first().map(SiteVerdict::verdict)
    }

    pub fn is_growing(&self) -> bool {
        self.verdict() == Some(Verdict::Growing)
    }

    /// What its growth adds up to, if that is bytes.
    pub fn grown_bytes(&self) -> u64 {
        let growths = self.counted().iter().filter_map(SiteVerdict::growth);
        growths
            .filter(|_| self.key.resource.is_bytes())
            .fold(0, |sum, growth| growth.total.saturating_add(sum))
    }

    /// The sites that the growth is in.
    pub fn culprits(&self) -> impl Iterator<Item = &SiteVerdict> {
        let began = self.summed.as_ref().and_then(SiteVerdict::growth).map(|growth| growth.began);
        let is_part_of_sum = move |site: &SiteVerdict| {
            began.is_some_and(|call| site.record.counters.peak_call > call)
        };
        self.sites.iter().filter(move |site| site.growth().is_some() || is_part_of_sum(site))
    }

    /// Whether a site is that of one caller of a helper that has others.
    pub fn is_shared(&self, facts: &Facts, site: &SiteVerdict) -> bool {
        let mut others = self.site_ids.iter().filter(|&&id| id != site.id);
        let place = |id: &SiteId| Some(facts.ledger.sites.get(id.index())?.first_caller);
        site.record.has_outer_frames() && others.any(|id| place(id) == Some(site.place()))
    }

    /// The sites that the growth or the doubt is in.
    pub fn suspects(&self) -> impl Iterator<Item = &SiteVerdict> {
        let doubted = self.sites.iter().filter(|site| Some(site.verdict()) == self.verdict());
        self.culprits().chain(doubted.filter(|site| site.verdict() == Verdict::Inconclusive))
    }

    /// The sites whose objects the application holds.
    pub fn applications(&self) -> impl Iterator<Item = &SiteVerdict> {
        self.sites.iter().filter(|site| site.record.is_applications())
    }
}
