//! Judges each site, and sums the sites of one API and resource into a finding.

use super::{Facts, RowFacts, phrases};
use crate::api::Family;
use crate::handles;
use crate::ledger::records::{RESOURCES, Site};
use crate::ledger::tally::{BUCKETS, History, Tally};
use crate::report::{Finding, FindingKey, Kind, Reachability, Resource, Stack, Verdict};
use crate::verdict::{self, Doubt, Growth, Judgement, MIN_RISES, Period, Run, Shape, Teardown};
use std::collections::BTreeMap;

/// The largest batch of objects that is taken for a pool without a doubt.
const LARGEST_POOL: u32 = 128;

pub struct Member {
    pub index: usize,
    pub site: Site,
    pub judgement: Judgement,
    /// How many times longer than it lasted its growth has been over, counted in all GPU calls.
    rested: f64,
    /// It rose on each of its API's calls, but those were all made early on.
    pub set_up: bool,
}

pub struct Group {
    pub key: FindingKey,
    pub row: usize,
    pub site: Site,
    /// The sites that kept something.
    pub members: Vec<Member>,
    /// All of them as one, where that shows growth that they don't show apart.
    pooled: Option<Member>,
    pub total: Option<Judgement>,
}

impl Member {
    fn judge(facts: &Facts, index: usize, site: Site) -> Option<Self> {
        let row = facts.rows.get(usize::from(site.row))?;
        let is_teardown = &|by: u32| {
            let waits = |name: &str| {
                ["Finish", "Synchronize", "Wait", "Flush"].iter().any(|word| name.contains(word))
            };
            by != u32::from(site.row)
                && facts.rows.get(by as usize).is_some_and(|by| !waits(&by.name))
        };
        let grace = if row.kind == Kind::Thread { row.calls / 16 } else { 0 };
        let run = Run { calls: row.calls, threads: row.threads, grace, is_teardown };
        let judgement = verdict::judge(site.tally, facts.ledger.history_of(&site), run)?;
        let Period { began, ended, .. } = judgement.rising;
        let since = if row.kind == Kind::Call { facts.calls.saturating_sub(ended) } else { 0 };
        let rested = since as f64 / (ended.saturating_sub(began) as f64 + 16.0);
        Some(Self { index, site, judgement, rested, set_up: false })
    }

    pub fn growth(&self) -> Option<&Growth> {
        self.judgement.growth()
    }

    pub fn verdict(&self) -> Verdict {
        self.judgement.shape.verdict()
    }

    /// Whether there are enough uneven rises for their mean to be trusted.
    fn is_long_and_steady(&self, growth: &Growth) -> bool {
        self.judgement.tally.rises >= 50 && growth.noise < growth.per_call / 10.0
    }

    /// While ever more objects are open, a library's tables and slabs grow in steps, and stay.
    fn allow_for_a_pool(&mut self) {
        if self.growth().is_some_and(|growth| growth.blocks_per_call < 1.0) {
            let tally = &self.judgement.tally;
            self.judgement.shape = Shape::Inconclusive {
                doubt: Doubt::Pool,
                calls_needed: tally.cycle.saturating_mul(3),
            };
            self.judgement.one_time = verdict::kept(tally);
        }
    }

    /// An API that keeps something on each call, but whose calls ended long before the run did,
    /// built a pool or loaded what the program needs. Even amounts at an even pace that no object
    /// explains are a leak all the same, wherever in the run they fall.
    fn excuse_set_up(&mut self, is_object: bool) {
        let (tally, is_pool) = (&self.judgement.tally, is_object && self.rested > 10.0);
        let skipped_calls = u64::from(tally.rises) + 1 < tally.cycle;
        let is_uneven = |growth: &Growth| {
            let even_amounts = growth.regular
                || growth.geometric
                || (self.is_long_and_steady(growth) && !is_object);
            !(even_amounts && self.judgement.rising.even && (tally.rises >= 16 || growth.geometric))
        };
        self.judgement.shape = match self.judgement.shape {
            Shape::Growing(Growth { regular: true, .. })
                if is_pool && tally.rises > LARGEST_POOL =>
            {
                Shape::Inconclusive {
                    doubt: Doubt::JustStopped,
                    calls_needed: tally.cycle.saturating_mul(2),
                }
            }
            Shape::Growing(growth) if is_pool || (is_uneven(&growth) && self.rested > 3.0) => {
                Shape::LevelledOff
            }
            Shape::Inconclusive { .. } if tally.rises >= MIN_RISES && self.rested > 3.0 => {
                Shape::LevelledOff
            }
            Shape::Inconclusive { .. } if is_pool || (skipped_calls && self.rested > 10.0) => {
                Shape::OneTime
            }
            _ => return,
        };
        self.judgement.one_time = verdict::kept(tally);
        self.set_up = true;
    }
}

/// One group for each total in the ledger, those that kept nothing too.
pub fn judge_all(facts: &Facts) -> Vec<Group> {
    let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
    for (index, site) in facts.ledger.sites.iter().enumerate() {
        if usize::from(site.total) == index {
            groups.extend(Group::new(facts, index, site).map(|group| (index, group)));
        } else if let Some(group) = groups.get_mut(&usize::from(site.total)) {
            group.members.extend(Member::judge(facts, index, site));
        }
    }
    let mut groups: Vec<Group> = groups.into_values().collect();

    let (mut pools, mut batches) = (Vec::new(), Vec::new());
    for group in groups.iter_mut().filter(|group| group.is_object()) {
        group.settle(true);
        if group.members.iter().any(|member| member.set_up) {
            pools.push(group.key.clone());
        }
        batches.extend(group.piled_up_until_the_end().then(|| group.key.clone()));
    }
    for group in groups.iter_mut().filter(|group| !group.is_object()) {
        if batches.iter().any(|batch| pins(batch, &group.key)) {
            group.members.iter_mut().chain(&mut group.pooled).for_each(Member::allow_for_a_pool);
        }
        group.settle(pools.iter().any(|pool| pins(pool, &group.key)));
    }
    groups
}

/// Whether what `memory`'s API allocates stays for as long as `holder`'s objects do.
pub fn pins(holder: &FindingKey, memory: &FindingKey) -> bool {
    let same_call = (&holder.api, &holder.library) == (&memory.api, &memory.library);
    let noun = phrases::object_type(holder);
    let families = Family::by_name(&holder.library).zip(Family::by_name(&memory.library));
    same_call || families.is_some_and(|(of, family)| handles::pins(of, noun, family, &memory.api))
}

impl Group {
    fn new(facts: &Facts, index: usize, site: Site) -> Option<Self> {
        let row = facts.rows.get(usize::from(site.row))?;
        let key = FindingKey {
            api: row.name.clone(),
            library: row.family.clone(),
            kind: row.kind,
            resource: *RESOURCES.get(usize::from(site.resource))?,
            handle_type: facts.ledger.optional_text(site.handle_type),
        };
        let pooled = Member::judge(facts, index, site);
        let total = pooled.as_ref().map(|member| member.judgement);
        Some(Self { key, row: site.row.into(), site, members: Vec::new(), pooled, total })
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

    fn settle(&mut self, is_object: bool) {
        self.members.iter_mut().chain(&mut self.pooled).for_each(|m| m.excuse_set_up(is_object));
        let apart: f64 = self.members.iter().filter_map(Member::growth).map(|g| g.per_call).sum();
        let excused = self.members.iter().any(|member| member.set_up);
        // Lazy initialisation at many sites can add up to a slope, so the sum needs more proof.
        self.pooled.take_if(|pooled| {
            let proven = |growth: &Growth| {
                let long = pooled.is_long_and_steady(growth);
                growth.per_call > apart * (1.0 + 1e-9)
                    && (growth.noise == 0.0 || (long && apart == 0.0))
            };
            excused || !pooled.growth().is_some_and(proven)
        });
        let weight = |member: &Member| {
            member.growth().map_or(member.judgement.tally.peak as f64, |g| g.per_call)
        };
        self.members
            .sort_by(|a, b| a.verdict().cmp(&b.verdict()).then(weight(b).total_cmp(&weight(a))));
    }

    /// The members whose figures make the finding's, the weightiest first.
    fn counted(&self) -> &[Member] {
        if self.pooled.is_some() { self.pooled.as_slice() } else { &self.members }
    }

    pub fn shape(&self) -> Option<Shape> {
        self.counted().first().map(|member| member.judgement.shape)
    }

    pub fn is_growing(&self) -> bool {
        matches!(self.shape(), Some(Shape::Growing(_)))
    }

    /// The sites that the growth is in.
    pub fn culprits(&self) -> impl Iterator<Item = &Member> {
        let began = self.pooled.as_ref().map(|p| p.growth().and_then(|g| g.began).unwrap_or(1));
        let late = move |member: &Member| {
            began.is_some_and(|call| member.judgement.tally.peak_call > call)
        };
        self.members.iter().filter(move |member| member.growth().is_some() || late(member))
    }

    pub fn finding(&self, facts: &Facts, stacks: Vec<Stack>) -> Finding {
        let row = &facts.rows[self.row];
        let Some(first) = self.counted().first() else { return Finding::default() };
        let growths = || self.counted().iter().filter_map(Member::growth);
        let sum = |part: fn(&Growth) -> f64| growths().map(part).fold(0.0, |sum, x| sum + x);
        let counted = self.counted().iter();
        let calls_needed = counted.clone().filter_map(|member| match member.judgement.shape {
            Shape::Inconclusive { calls_needed, .. } => Some(calls_needed),
            _ => None,
        });
        Finding {
            key: self.key.clone(),
            verdict: first.verdict(),
            per_call: sum(|growth| growth.per_call),
            blocks_per_call: sum(|growth| growth.blocks_per_call),
            noise: sum(|growth| growth.noise.powi(2)).sqrt(),
            one_time: counted.fold(0, |sum, member| member.judgement.one_time.saturating_add(sum)),
            stacks,
            calls: row.calls,
            detail: phrases::detail(self, first, row),
            freed_by: first.growth().and_then(|growth| growth.freed_by).map(|by| match by {
                Teardown::Exit => "exit".to_owned(),
                Teardown::Destructor => "a destructor".to_owned(),
                Teardown::Call(by) => {
                    facts.rows.get(by as usize).map(|by| by.name.clone()).unwrap_or_default()
                }
            }),
            reachability: self.reachability(),
            calls_needed: calls_needed.max().filter(|_| first.verdict() == Verdict::Inconclusive),
            curve: self.curve(facts.ledger.history_of(&self.site), row),
            ..Finding::default()
        }
    }

    /// A container holds all of its blocks, while stale pointers in a well-used heap can make half
    /// of the lost ones look referenced.
    fn reachability(&self) -> Option<Reachability> {
        let count =
            |of: fn(&Site) -> u32| self.culprits().map(|m| u64::from(of(&m.site))).sum::<u64>();
        match (count(|site| site.lost), count(|site| site.referenced)) {
            (0, 0) => None,
            (lost, referenced) if 5 * lost > referenced => Some(Reachability::Lost),
            _ => Some(Reachability::StillReferenced),
        }
    }

    fn curve(&self, mut history: Option<History>, row: &RowFacts) -> Vec<(u64, u64)> {
        let mut tally = self.site.tally;
        let calls = row.calls.max(tally.cycle);
        verdict::close(&mut tally, history.as_mut(), calls);
        let mut points = BTreeMap::from([(1, 0), (calls, tally.level)]);
        match history {
            Some(history) => {
                let ends = (0..BUCKETS).map(|i| (history.span_of(i).1, history.buckets[i].level));
                points.extend(ends.filter(|&(call, _)| call < calls));
            }
            None => points.extend(
                [
                    (tally.first_call.saturating_sub(1).max(1), 0),
                    (tally.peak_call.saturating_sub(1).max(1), tally.first_level),
                ]
                .into_iter()
                .take(tally.rises as usize),
            ),
        }
        points.extend([(tally.first_call, tally.first_level), (tally.peak_call, tally.peak)]);
        // The fall at exit says nothing about the run.
        points.insert(calls, verdict::kept(&tally));
        points.into_iter().filter(|&(call, _)| call > 0).collect()
    }
}
