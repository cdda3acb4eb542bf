//! Which of the program's named regions some growth was born in.
//!
//! Nothing is judged here. The growth is made of blocks that survived, and each of those was born in
//! some regions. So a region's share is a sum, less the blocks that it was only using.

use super::facts::Facts;
use super::groups::Group;
use super::period::Period;
use crate::judge::thresholds::{MARGIN, TOLERANCE};
use crate::model::Region;
use gputrack_ledger::{Ages, Cohort, Cohorts, Counters, HistoryId, SiteId, Tick};
use gputrack_ledger::{RegionName, Site, SiteInRegion};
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

/// What one site has from one chain of nested regions, of the blocks born since it began to grow.
struct Part<'a> {
    names: &'a [u16],
    kept: u64,
    /// How much of that is more than its work has in use.
    stayed: u64,
    /// Whether some of it has outlived all that the site has freed, in any region.
    is_proven: bool,
    /// How much of it is taken for growth.
    share: Share,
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
        let mut shares: BTreeMap<usize, Share> = BTreeMap::new();
        for Part { names, share, .. } in self.divide(group).iter().filter(|it| it.share.amount > 0)
        {
            let names = names.iter().filter_map(|&name| self.name(name));
            for place in names.map(|name| name.merged_into).collect::<BTreeSet<_>>() {
                let sum = shares.entry(place).or_default();
                sum.amount = sum.amount.saturating_add(share.amount);
                sum.steps = sum.steps.saturating_add(share.steps);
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

    /// The parts of the sites that grow, each with its share of the group's growth.
    fn divide(&self, group: &Group) -> Vec<Part<'_>> {
        let (mut parts, mut total, mut in_none) = (Vec::new(), 0u64, 0u64);
        for judged in group.counted() {
            let Some(growth) = judged.growth() else { continue };
            let Site { counters, history, .. } = judged.record;
            let (since, end) = (growth.first_birth, counters.last_birth);
            let teardown = (judged.judgement.kept > counters.level).then_some(end);
            let all = self.survivors(&counters, history, Ages::default(), teardown);
            let mut left = sum(all.since(since).all(), size);
            let is_sum = judged.id == judged.record.total;
            let sites = if is_sum { &group.site_ids[..] } else { std::slice::from_ref(&judged.id) };
            for record in sites.iter().filter_map(|site| self.parts.get(site)).flatten() {
                let own = self.survivors(&record.counters, record.history, record.ages, teardown);
                let part = Part::new(&record.names, &own.since(since), all.dead.longest, end);
                left = left.saturating_sub(part.kept);
                parts.push(part);
            }
            (total, in_none) = (total.saturating_add(growth.total), in_none.saturating_add(left));
        }
        balance(&mut parts, total, in_none);
        parts
    }

    /// The blocks that were there at the end of the work: at `teardown`, if one freed them.
    fn survivors(
        &self,
        counters: &Counters,
        history: HistoryId,
        ages: Ages,
        teardown: Option<Tick>,
    ) -> Cohorts {
        let history = history.index().and_then(|index| self.facts.ledger.histories.get(index));
        let Some(mut cohorts) = history.map(|history| history.cohorts) else {
            return ages.cohorts(counters, teardown);
        };
        match teardown {
            Some(end) => cohorts.advance(end),
            None => cohorts.bury(),
        }
        cohorts
    }
}

fn size(cohort: &Cohort) -> u64 {
    cohort.size.saturating_add(cohort.released_size)
}

fn blocks(cohort: &Cohort) -> u64 {
    u64::from(cohort.blocks) + u64::from(cohort.released_blocks)
}

fn sum<T>(all: &[T], of: impl Fn(&T) -> u64) -> u64 {
    all.iter().map(of).fold(0, u64::saturating_add)
}

impl<'a> Part<'a> {
    /// `longest` is the longest life that a block of the whole site had.
    fn new(names: &'a [u16], survivors: &Cohorts, longest: u64, end: Tick) -> Self {
        let (all, dead) = (survivors.all(), survivors.dead);
        let older_than = |life: u64| {
            all.partition_point(|cohort| end.since(cohort.last) as f64 >= MARGIN * life as f64)
        };
        let (old, young) = all.split_at(older_than(dead.longest));
        // By Little's law, so many of its blocks are in use at any time.
        let span = end.since(all.first().map_or(end, |oldest| oldest.first)).max(1);
        let in_use = ((1.0 + TOLERANCE) * dead.sum as f64 / span as f64).floor();
        let share_in_use = (in_use / sum(young, blocks).max(1) as f64).min(1.0);
        let in_use = (share_in_use * sum(young, size) as f64).round() as u64;
        let (kept, steps) = (sum(all, size), sum(all, |it| blocks(it).min(it.calls.into())));
        let stayed = if old.is_empty() { 0 } else { kept.saturating_sub(in_use) };
        let is_proven = older_than(longest) > 0;
        let share = Share { amount: if is_proven { stayed } else { 0 }, steps: steps.max(1) };
        Self { names, kept, stayed, is_proven, share }
    }
}

/// Brings the shares to the growth's `total`, of which `in_none` was born outside all regions.
fn balance(parts: &mut [Part], total: u64, in_none: u64) {
    let tolerance = (TOLERANCE * total as f64) as u64;
    let shared = |parts: &[Part]| sum(parts, |part| part.share.amount);

    // The growth leaves out what a step kept once, far beyond the usual amount.
    let mut excess = shared(parts).saturating_sub(total);
    if excess > tolerance {
        parts.sort_by_key(|part| std::cmp::Reverse(part.share.amount / part.share.steps));
        for part in &mut *parts {
            let less = excess.min(part.share.amount);
            (part.share.amount, excess) = (part.share.amount - less, excess - less);
        }
    }

    // Young blocks count only where the growth can't be had without them.
    let missing = |parts: &[Part]| total.saturating_sub(in_none).saturating_sub(shared(parts));
    let unproven = |part: &Part| if part.is_proven { 0 } else { part.stayed };
    let (lacks, young) = (missing(parts), sum(parts, unproven));
    if MARGIN * lacks as f64 >= young as f64 && young <= lacks.saturating_add(tolerance) {
        spread(parts, young, unproven);
    } else if lacks > tolerance {
        spread(parts, lacks, unproven);
    }
    // As in a queue that falls behind, whose blocks are all in use.
    let lacks = missing(parts);
    if lacks > tolerance {
        spread(parts, lacks, |part| part.kept - part.share.amount);
    }
}

/// Adds up to `amount` to the shares, in proportion to the most that each can take.
fn spread(parts: &mut [Part], amount: u64, most: impl Fn(&Part) -> u64) {
    let all = sum(parts, &most).max(1);
    for part in parts {
        let more = u128::from(most(part)) * u128::from(amount.min(all)) / u128::from(all);
        part.share.amount += more as u64;
    }
}
