//! The sites of one API and resource, which become one finding.

use super::facts::Facts;
use super::member::Member;
use crate::judge::Bound;
use crate::model::{FindingKey, Resource, Verdict};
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
    pub site: Site,
    pub sites: Vec<SiteId>,
    /// The sites that kept something, the weightiest first.
    pub members: Vec<Member>,
    /// All of them as one, where that shows growth that they don't show apart.
    summed: Option<Member>,
}

/// One group for each total in the ledger, those that kept nothing too. None is judged yet.
pub fn gather(facts: &Facts) -> Vec<Group> {
    let mut groups: BTreeMap<SiteId, Group> = BTreeMap::new();
    for (id, site) in (0..).map(SiteId).zip(facts.ledger.sites.iter()) {
        if site.total == id {
            groups.extend(Group::new(facts, id, site).map(|group| (id, group)));
        } else if let Some(group) = groups.get_mut(&site.total) {
            group.sites.push(id);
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
    })
}

/// What the handle table calls a finding's objects.
pub fn object_type(key: &FindingKey) -> &str {
    match key.resource {
        Resource::Device => "device",
        Resource::Pinned => "pinned",
        Resource::Managed => "managed",
        _ => key.handle_type.as_deref().unwrap_or("handle"),
    }
}

pub fn is_same_api(one: &FindingKey, other: &FindingKey) -> bool {
    (&one.api, &one.library) == (&other.api, &other.library)
}

/// Whether what `memory`'s API allocates stays for as long as `holder`'s objects do.
pub fn pins(holder: &FindingKey, memory: &FindingKey) -> bool {
    let noun = object_type(holder);
    let families = Family::by_name(&holder.library).zip(Family::by_name(&memory.library));
    is_same_api(holder, memory)
        || families.is_some_and(|(of, family)| handles::pins(of, noun, family, &memory.api))
}

impl Group {
    fn new(facts: &Facts, id: SiteId, site: Site) -> Option<Self> {
        let key = key_of(facts, &site)?;
        let (sites, members, source) = (Vec::new(), Vec::new(), site.source.index());
        Some(Self { key, source, id, site, sites, members, summed: None })
    }

    /// Judges each site, and their sum for a leak that is spread over many.
    pub fn judge(&mut self, facts: &Facts, bound: impl Fn(&Site) -> Bound) {
        let judge = |&id: &SiteId| {
            let site = facts.ledger.sites.get(id.index())?;
            Member::judge(facts, id, site, bound(&site))
        };
        self.members = self.sites.iter().filter_map(judge).collect();
        let weight = |member: &Member| {
            member.growth().map_or(member.site.counters.peak, |growth| growth.total)
        };
        self.members.sort_by_key(|member| (member.verdict(), std::cmp::Reverse(weight(member))));

        // The sum has the bound of its weightiest site.
        let lead = self.members.first().map_or(self.site, |member| member.site);
        let summed = self.judge_sum(facts, bound(&lead));
        let apart: f64 =
            self.members.iter().filter_map(Member::growth).map(|growth| growth.per_call).sum();
        self.summed = summed.filter(|summed| {
            let is_exact_and_more = |per_call: f64, noise: f64| {
                !self.key.is_tensors() && noise == 0.0 && per_call > apart * (1.0 + 1e-9)
            };
            summed
                .growth()
                .is_some_and(|all| apart == 0.0 || is_exact_and_more(all.per_call, all.noise))
        });
    }

    pub fn judge_sum(&self, facts: &Facts, bound: Bound) -> Option<Member> {
        Member::judge(facts, self.id, self.site, bound)
    }

    /// The members whose figures make the finding's, the weightiest first.
    pub fn counted(&self) -> &[Member] {
        if self.summed.is_some() { self.summed.as_slice() } else { &self.members }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.counted().first().map(Member::verdict)
    }

    pub fn is_growing(&self) -> bool {
        self.verdict() == Some(Verdict::Growing)
    }

    /// What its growth adds up to, if that is bytes.
    pub fn grown_bytes(&self) -> u64 {
        let growths = self.counted().iter().filter_map(Member::growth);
        growths
            .filter(|_| self.key.resource.is_bytes())
            .fold(0, |sum, growth| growth.total.saturating_add(sum))
    }

    /// The sites that the growth is in.
    pub fn culprits(&self) -> impl Iterator<Item = &Member> {
        let began = self.summed.as_ref().and_then(Member::growth).map(|growth| growth.began);
        let is_part_of_sum =
            move |member: &Member| began.is_some_and(|call| member.site.counters.peak_call > call);
        self.members
            .iter()
            .filter(move |member| member.growth().is_some() || is_part_of_sum(member))
    }

    /// The sites that the growth or the doubt is in.
    pub fn suspects(&self) -> impl Iterator<Item = &Member> {
        let doubted = self.members.iter().filter(|member| Some(member.verdict()) == self.verdict());
        self.culprits().chain(doubted.filter(|member| member.verdict() == Verdict::Inconclusive))
    }

    /// The sites whose objects the application holds.
    pub fn applications(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.site.is_applications())
    }
}
