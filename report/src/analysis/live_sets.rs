//! Reads what was alive at each peak, and at each failed allocation.

use super::facts::Facts;
use super::groups::{Group, key_of};
use super::holders::Holders;
use super::{pools, roles, stacks};
use crate::judge::thresholds::FEWEST_REPEATS;
use crate::model::callers::caller;
use crate::model::{Ended, FindingKey, Kind, Live, LiveSet, OutOfMemory, Resource, Role, Stack};
use gputrack_apis::pools::{POOLS, place_of};
use gputrack_ledger::{Failure, LiveSite, RESOURCES, Site, SiteId, Tick, seconds};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The other call paths are added up by their lines.
const WHOLE_STACKS: usize = 12;
/// A device can be full before the judge has seen enough, so at a failure this many steps are growth.
const FEWEST_RISES: u64 = 3;
/// The work has ended at a failure if no more than one launch in so many came later, and no more than
/// other threads may have had under way.
const LAST_WORK: u64 = 100;
const UNDER_WAY: u64 = 256;

pub struct LiveSets<'a> {
    facts: &'a Facts<'a>,
    holders: &'a Holders,
    growing: BTreeSet<SiteId>,
}

type Entry = (LiveSite, FindingKey, Site);

impl<'a> LiveSets<'a> {
    pub fn new(facts: &'a Facts, groups: &[Group], holders: &'a Holders) -> Self {
        let growing = groups.iter().flat_map(Group::culprits).map(|site| site.id).collect();
        Self { facts, holders, growing }
    }

    pub fn peaks(&self) -> Vec<LiveSet> {
        let records = Vec::from_iter(self.facts.ledger.peaks.iter());
        // What came before the first known device counts for that one.
        let has_device = records.iter().any(|record| record.device != 0);
        let is_listed = |record: &&gputrack_ledger::LiveSet| match resource_of(record) {
            Some(Resource::Device) => record.device != 0 || !has_device,
            _ => self.is_backlog(record),
        };
        records.iter().filter(is_listed).filter_map(|record| self.read(record, Tick(0))).collect()
    }

    /// Whether much of a peak was many blocks of one site that came back. Other host memory is in the
    /// breakdown.
    fn is_backlog(&self, record: &gputrack_ledger::LiveSet) -> bool {
        let LiveSite { site, size, blocks, .. } = record.sites[0];
        let has_fallen = |site: Site| site.counters.kept() < size / 2;
        size > record.in_use / 4
            && f64::from(blocks) >= FEWEST_REPEATS
            && self.facts.ledger.sites.get(site.index()).is_some_and(has_fallen)
    }

    pub fn failures(&self, ended: Ended) -> Vec<OutOfMemory> {
        let Facts { ledger, sources, work, .. } = self.facts;
        let mut records = Vec::from_iter(ledger.failures.iter().filter(|it| it.count > 0));
        records.sort_by_key(|record| record.live.time);
        let last = records.last().filter(|_| ended != Ended::Running && !ledger.succeeded);
        let read = |record: &Failure| {
            let source = sources.get(record.source.index())?;
            let since = work.calls.computed.saturating_sub(record.computed);
            let own = stacks::of_callers(self.facts, [(record.stack, None)]).pop()?;
            let call = (record.is_in_backward_pass != 0 && caller(&own).is_none())
                .then(|| roles::backward_call(self.facts, record.live.tick));
            Some(OutOfMemory {
                api: source.name.clone(),
                library: source.family.clone(),
                requested: record.requested,
                count: record.count.into(),
                fatal: last.is_some_and(|last| std::ptr::eq(last, record))
                    && since
                        <= (record.computed / LAST_WORK).clamp(FEWEST_REPEATS as u64, UNDER_WAY),
                at_limit: record.is_at_limit != 0,
                largest_free: Some(record.largest_free).filter(|&bytes| bytes > 0),
                stack: call.flatten().unwrap_or(own),
                memory: self.read(&record.live, record.live.tick)?,
                ..OutOfMemory::default()
            })
        };
        records.iter().filter_map(read).collect()
    }

    /// The holders are those that were found from `since` on.
    fn read(&self, record: &gputrack_ledger::LiveSet, since: Tick) -> Option<LiveSet> {
        let entry = |&live: &LiveSite| {
            let site = self.facts.ledger.sites.get(live.site.index()).filter(|_| live.size > 0)?;
            Some((live, key_of(self.facts, &site)?, site))
        };
        let mut entries = Vec::from_iter(record.sites.iter().filter_map(entry));
        let rest = self.take_out_reserve(&mut entries, record);
        let in_pools = entries.iter().filter(|it| it.1.kind == Kind::Pool).map(|it| it.0.size);
        let in_pools = in_pools.fold(rest, u64::saturating_add);
        let paths = entries.iter().map(|(_, _, site)| (site.stack, Some(site)));
        let stacks = stacks::of_callers(self.facts, paths);
        let live =
            entries.iter().zip(stacks).flat_map(|(entry, stack)| self.live(entry, stack, since));
        let mut live = by_line(by_stack(live.filter(|live| live.bytes > 0)));
        live.extend((rest > 0).then(|| Live { bytes: rest, ..Live::default() }));
        live.sort_by_key(|live| Reverse(live.bytes));
        Some(LiveSet {
            device: record.device.checked_sub(1),
            resource: resource_of(record)?,
            at: seconds(record.time),
            bytes: record.in_use,
            free_in_pools: record.reserved.saturating_sub(in_pools),
            live,
            ..LiveSet::default()
        })
    }

    /// Takes the pools' reserve off the GPU calls' sites, first where their stacks show it, and then off
    /// those that had no room. Gives what is in use beyond the entries.
    fn take_out_reserve(&self, entries: &mut Vec<Entry>, record: &gputrack_ledger::LiveSet) -> u64 {
        let mut left = record.reserved;
        let is_reserve = |(_, key, site): &Entry| pools::is_seen_reserve(self.facts, key, site);
        entries.retain(|entry| {
            left -= if is_reserve(entry) { entry.0.size.min(left) } else { 0 };
            !is_reserve(entry)
        });
        let rest = record.rest.saturating_sub(left);
        left = left.saturating_sub(record.rest);
        for (live, ..) in entries.iter_mut().filter(|entry| entry.1.kind != Kind::Pool) {
            let taken = if live.size <= left { live.size } else { 0 };
            (live.size, left) = (live.size - taken, left - taken);
        }
        entries.retain(|entry| entry.0.size > 0);
        rest
    }

    /// A second entry has what is no part of a pass, though it was made in one.
    fn live(&self, (live, key, site): &Entry, stack: Stack, since: Tick) -> [Live; 2] {
        let is_tensor = key.library == POOLS[place_of("PyTorch's pool")].blocks.library;
        let role = (is_tensor && !site.is_for_standby()).then(|| roles::of(site, &stack));
        let is_in_pass = matches!(role, Some(Role::Activations | Role::Gradients));
        // A model's layers are made and run in loops too.
        let may_grow = !matches!(role, Some(Role::Parameters | Role::OptimiserState))
            && (!is_in_pass || site.steps > 1);
        let growing = self.growing.contains(&live.site)
            || (may_grow && since > Tick(0) && live.rises >= FEWEST_RISES);
        // A first pass that has failed never ended, so what it left says nothing.
        let has_lasted = is_in_pass
            && !growing
            && (site.steps > 1 || site.counters.last_birth.0 < self.facts.end.0 / 2);
        let (bytes, count) = match has_lasted {
            true => roles::lasting(site, self.facts.ledger.history_of(site)),
            false => (0, 0),
        };
        let (bytes, count) = (bytes.min(live.size), count.min(live.blocks.into()));
        let (api, library) = (key.api.clone(), key.library.clone());
        let other =
            Live { api, library, bytes, count, role: Some(Role::Other), stack, ..Live::default() };
        let own = Live {
            bytes: live.size - bytes,
            count: u64::from(live.blocks) - count,
            role,
            growing,
            pins: live.pinned,
            holders: self.holders.of_site(self.facts, key, live.site, since),
            ..other.clone()
        };
        [own, other]
    }
}

fn resource_of(record: &gputrack_ledger::LiveSet) -> Option<Resource> {
    RESOURCES.get(record.resource as usize).copied()
}

/// A line's first run has sites of its own.
fn by_stack(all: impl Iterator<Item = Live>) -> Vec<Live> {
    let mut stacks: Vec<Live> = Vec::new();
    for live in all {
        let is_same =
            |it: &&mut Live| (&it.api, it.role, &it.stack) == (&live.api, live.role, &live.stack);
        match stacks.iter_mut().find(is_same) {
            Some(sum) => add(sum, &live),
            None => stacks.push(live),
        }
    }
    stacks
}

fn add(sum: &mut Live, live: &Live) {
    sum.bytes = sum.bytes.saturating_add(live.bytes);
    sum.pins = sum.pins.saturating_add(live.pins);
    sum.count += live.count;
    sum.growing |= live.growing;
}

/// Leaves the largest as they are.
fn by_line(mut all: Vec<Live>) -> Vec<Live> {
    let mut lines = BTreeMap::<_, Live>::new();
    for live in all.split_off(all.len().min(WHOLE_STACKS)) {
        let frames = Vec::from_iter(caller(&live.stack).cloned());
        let place = frames.first().map(|at| (at.file.clone(), at.line, at.offset));
        let stack = Stack { frames, partial: true, ..Stack::default() };
        let key = (live.api.clone(), live.role, live.growing, place);
        lines.entry(key).and_modify(|sum| add(sum, &live)).or_insert(Live { stack, ..live });
    }
    all.into_iter().chain(lines.into_values()).collect()
}
