//! Which of the program's named regions some growth was born in.
//!
//! One site often serves a region that leaks and others that don't, so each one's part is judged alone.

use super::facts::Facts;
use super::groups::Group;
use super::period::Period;
use super::site_verdict::SiteVerdict;
use crate::judge::Growth;
use crate::model::Region;
use crate::model::Verdict;
use gputrack_ledger::SiteId;
use gputrack_ledger::{RegionName, SiteInRegion};
use std::collections::{BTreeMap, BTreeSet};

const MOST_LISTED: usize = 16;

struct Name {
    text: String,
    count: u64,
    /// The place of the name that it is reported under: its own, or its pattern's.
    merged_into: usize,
}

pub struct Regions<'a> {
    facts: &'a Facts<'a>,
    names: Vec<Name>,
    parts: BTreeMap<SiteId, Vec<SiteInRegion>>,
}

/// Some growth, and how many calls it is from.
#[derive(Clone, Copy, Default)]
struct Share {
    amount: u64,
    steps: u64,
}

impl<'a> Regions<'a> {
    pub fn read(facts: &'a Facts, period: Option<&Period>) -> Self {
        let ledger = facts.ledger;
        let name = |(place, record): (usize, RegionName)| {
            let has_begun =
                |at: &usize| ledger.region_names.get(*at).is_some_and(|it| it.count > 0);
            Name {
                text: ledger.text(record.name),
                count: period.map_or(record.count, |period| period.count_of(&record)),
                merged_into: (record.pattern as usize)
                    .checked_sub(1)
                    .filter(has_begun)
                    .unwrap_or(place),
            }
        };
        let mut names: Vec<Name> = ledger.region_names.iter().enumerate().map(name).collect();
        for place in 0..names.len() {
            let (count, into) = (std::mem::take(&mut names[place].count), names[place].merged_into);
            names[into].count = names[into].count.saturating_add(count);
        }
        let mut parts: BTreeMap<_, Vec<_>> = BTreeMap::new();
        ledger
            .sites_in_regions
            .iter()
            .for_each(|part| parts.entry(part.site).or_default().push(part));
        Self { facts, names, parts }
    }

    /// Largest share first.
    pub fn of(&self, group: &Group) -> Vec<Region> {
        let Some(whole) = group.counted().first().and_then(SiteVerdict::growth) else {
            return Vec::new();
        };
        let mut shares: BTreeMap<usize, Share> = BTreeMap::new();
        for site in group.culprits() {
            for part in self.parts.get(&site.id).into_iter().flatten() {
                let Some(share) = self.share(site, part, whole) else { continue };
                let names = part.names.iter().filter_map(|&name| self.name(name));
                for place in names.map(|name| name.merged_into).collect::<BTreeSet<_>>() {
                    let sum = shares.entry(place).or_default();
                    sum.amount = sum.amount.saturating_add(share.amount);
                    sum.steps = sum.steps.saturating_add(share.steps);
                }
            }
        }
        let mut shares: Vec<(&Name, Share)> =
            shares.into_iter().map(|(place, share)| (&self.names[place], share)).collect();
        // Nested regions have the same share. The one that is run as often as something is kept says most.
        let mismatch = |(name, share): &(&Name, Share)| {
            (name.count.max(1) as f64 / share.steps.max(1) as f64).ln().abs()
        };
        shares.sort_by(|one, other| {
            other.1.amount.cmp(&one.1.amount).then(mismatch(one).total_cmp(&mismatch(other)))
        });
        let region = |(name, share): (&Name, Share)| {
            // One that began before the period is still open in it.
            let (count, total) = (name.count.max(1), share.amount);
            Region {
                name: name.text.clone(),
                count,
                total,
                per_region: total as f64 / count as f64,
            }
        };
        shares.into_iter().take(MOST_LISTED).map(region).collect()
    }

    /// By its place plus 1.
    fn name(&self, number: u16) -> Option<&Name> {
        self.names.get(usize::from(number).checked_sub(1)?)
    }

    /// None for a part that is over before the growth begins, or only holds what it is using.
    fn share(&self, site: &SiteVerdict, part: &SiteInRegion, whole: &Growth) -> Option<Share> {
        (part.counters.last_birth >= site.growth().unwrap_or(whole).first_birth).then_some(())?;
        let judgement = site.judge_part(self.facts, part)?;
        let steps = judgement.steps.max(1);
        if let Some(growth) = judgement.growth {
            return Some(Share { amount: growth.total, steps });
        }
        let runs = self.name(part.names[0]).map_or(0, |name| name.count);
        let keeps_from_most_runs = 2 * steps >= runs;
        let is_spread_thinly = site.growth().is_none();
        let counts = judgement.verdict() == Verdict::Inconclusive
            || keeps_from_most_runs
            || is_spread_thinly;
        (counts && judgement.kept > 0).then_some(Share { amount: judgement.kept, steps })
    }
}
