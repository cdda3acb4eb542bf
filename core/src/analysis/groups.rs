//! Gathers the sites of one API and resource, and settles which of them count.

use super::facts::Facts;
use super::member::Member;
use super::start_up;
use crate::api::Family;
use crate::format::records::RESOURCES;
use crate::format::site::Site;
use crate::format::tally::Tally;
use crate::handles;
use crate::report::{FindingKey, Resource};
use crate::verdict::{Growth, Judgement, MIN_RISES, Shape};
use std::collections::BTreeMap;

/// What becomes one finding.
pub struct Group {
    pub key: FindingKey,
    pub row: usize,
    /// The ledger's total of the members.
    pub site: Site,
    /// The sites that kept something.
    pub members: Vec<Member>,
    /// All of them as one, where that shows growth that they don't show apart.
    summed: Option<Member>,
    /// That total's judgement, before any allowance for start-up.
    pub total: Option<Judgement>,
}

/// One group for each total in the ledger, those that kept nothing too.
pub fn judge_all(facts: &Facts) -> Vec<Group> {
    let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
    for (index, site) in facts.ledger.sites.iter().enumerate() {
        if site.total.index() == index {
            groups.extend(Group::new(facts, index, site).map(|group| (index, group)));
        } else if let Some(group) = groups.get_mut(&site.total.index()) {
            group.members.extend(Member::judge(facts, index, site));
        }
    }
    let mut groups: Vec<Group> = groups.into_values().collect();

    // Objects go first, since their pools and batches excuse the memory that they pin.
    let (mut objects, memory): (Vec<_>, Vec<_>) = groups.iter_mut().partition(|g| g.is_object());
    objects.iter_mut().for_each(|group| group.settle(true));
    objects.retain(|group| group.has_an_excuse() || group.piled_up_until_the_end());
    for group in memory {
        let holders: Vec<_> = objects.iter().filter(|of| pins(&of.key, &group.key)).collect();
        if holders.iter().any(|holder| holder.piled_up_until_the_end()) {
            group.all_members().for_each(start_up::allow_for_slabs);
        }
        let row = group.row;
        for holder in holders.iter().filter(|holder| holder.row == row) {
            if let Some((total, lead)) = holder.total.zip(holder.counted().first()) {
                group.all_members().for_each(|m| start_up::excuse_records(m, &total.tally, lead));
            }
        }
        group.settle(holders.iter().any(|holder| holder.has_an_excuse()));
    }
    groups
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

/// Whether what `memory`'s API allocates stays for as long as `holder`'s objects do.
pub fn pins(holder: &FindingKey, memory: &FindingKey) -> bool {
    let same_call = (&holder.api, &holder.library) == (&memory.api, &memory.library);
    let noun = object_type(holder);
    let families = Family::by_name(&holder.library).zip(Family::by_name(&memory.library));
    same_call || families.is_some_and(|(of, family)| handles::pins(of, noun, family, &memory.api))
}

impl Group {
    fn new(facts: &Facts, index: usize, site: Site) -> Option<Self> {
        let row = facts.rows.get(site.row.index())?;
        let key = FindingKey {
            api: row.name.clone(),
            library: row.family.clone(),
            kind: row.kind,
            resource: *RESOURCES.get(usize::from(site.resource))?,
            handle_type: facts.ledger.optional_text(site.handle_type),
        };
        let summed = Member::judge(facts, index, site);
        let total = summed.as_ref().map(|member| member.judgement);
        Some(Self { key, row: site.row.index(), site, members: Vec::new(), summed, total })
    }

    /// Whether this is something that a GPU call hands out, and another takes back.
    pub fn is_object(&self) -> bool {
        use Resource::{Device, Handle, Managed, Pinned};
        matches!(self.key.resource, Handle | Device | Pinned | Managed)
    }

    /// Whether these objects were made in one batch, and only then given back.
    pub fn piled_up_until_the_end(&self) -> bool {
        let batch = |tally: Tally| tally.rises >= MIN_RISES && tally.peak_call >= tally.cycle / 2;
        self.shape() == Some(Shape::Returned) && self.total.is_some_and(|total| batch(total.tally))
    }

    fn has_an_excuse(&self) -> bool {
        self.members.iter().any(|member| member.excuse.is_some())
    }

    fn all_members(&mut self) -> impl Iterator<Item = &mut Member> {
        self.members.iter_mut().chain(&mut self.summed)
    }

    /// `is_object` is also set for memory that a pool of objects pins.
    fn settle(&mut self, is_object: bool) {
        self.all_members().for_each(|member| start_up::excuse(member, is_object));
        if self.all_members().all(|member| member.growth().is_none() || member.in_first_pass) {
            self.all_members().for_each(start_up::allow_for_a_first_pass);
        }
        let apart: f64 = self.members.iter().filter_map(Member::growth).map(|g| g.per_call).sum();
        let excused = self.has_an_excuse();
        // Lazy initialisation at many sites can add up to a slope, so the sum needs more proof.
        self.summed.take_if(|summed| {
            let proven = |growth: &Growth| {
                let long = summed.is_long_and_steady(growth);
                growth.per_call > apart * (1.0 + 1e-9)
                    && (growth.noise == 0.0 || (long && apart == 0.0))
            };
            excused || !summed.growth().is_some_and(proven)
        });
        let weight = |member: &Member| {
            member.growth().map_or(member.judgement.tally.peak as f64, |g| g.per_call)
        };
        self.members
            .sort_by(|a, b| a.verdict().cmp(&b.verdict()).then(weight(b).total_cmp(&weight(a))));
    }

    /// The members whose figures make the finding's, the weightiest first.
    pub fn counted(&self) -> &[Member] {
        if self.summed.is_some() { self.summed.as_slice() } else { &self.members }
    }

    pub fn shape(&self) -> Option<Shape> {
        self.counted().first().map(|member| member.judgement.shape)
    }

    pub fn is_growing(&self) -> bool {
        matches!(self.shape(), Some(Shape::Growing(_)))
    }

    /// The sites that the growth is in.
    pub fn culprits(&self) -> impl Iterator<Item = &Member> {
        let began = self.summed.as_ref().map(|sum| sum.growth().and_then(|g| g.began).unwrap_or(1));
        let late = move |member: &Member| {
            began.is_some_and(|call| member.judgement.tally.peak_call > call)
        };
        self.members.iter().filter(move |member| member.growth().is_some() || late(member))
    }
}
