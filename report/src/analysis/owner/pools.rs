//! Whose growth a pool's is. A block in use is always the application's.

use super::case::Case;
use crate::analysis::pools::can_have_taken;
use crate::analysis::rates::Rates;
use crate::analysis::site_verdict::SiteVerdict;
use crate::analysis::stacks;
use crate::judge::thresholds::FEWEST_REPEATS;
use crate::model::callers::caller;
use crate::model::{Blame, Finding, FrameRole, Kind, Pool, Reason, Stack, Usage, Verdict};
use gputrack_apis::pools::KnownPool;
use std::collections::BTreeSet;

/// An array has an event for its making, and one for each stream that has read it.
const MOST_FOR_A_BLOCK: u64 = 4;

impl Case<'_> {
    /// For a pool's blocks.
    pub fn held(&self, index: usize) -> Blame {
        let group = &self.groups[index];
        let lead = Rates::of(self.facts, group).map(|rates| rates.lead.place());
        let at_line =
            |site: &&SiteVerdict| group.counted().len() == 1 || Some(site.place()) == lead;
        let growths = group.counted().iter().filter(at_line).filter_map(SiteVerdict::growth);
        let blocks: f64 =
            growths.map(|it| it.total as f64 * it.blocks_per_call / it.per_call).sum();
        let places: BTreeSet<_> = group.culprits().map(SiteVerdict::place).collect();
        let line = self.findings[index].stacks.first().and_then(caller);
        Blame::Held {
            blocks: blocks.round() as u64,
            line: line.filter(|frame| frame.line.is_some()).cloned(),
            other_lines: places.len().saturating_sub(1),
        }
    }

    /// For memory that a pool asked for. It is the application's only as far as the pool's blocks
    /// grow too, and then those are its cause.
    pub fn reserve(&self, index: usize) -> Option<(Blame, Option<usize>)> {
        let finding = &self.findings[index];
        let known =
            finding.pool().filter(|pool| can_have_taken(self.facts, pool, finding.total()))?;
        let (pool, key) = (known.name, &finding.key);
        let (made, held) = self.reserved_pieces(index);
        let is_emptied = made.saturating_sub(held) as f64 >= FEWEST_REPEATS;
        let blocks = &known.blocks;
        let explains = |other: &Finding| {
            (&*other.key.library, other.verdict) == (blocks.library, Verdict::Growing)
                && other.key.may_share_device(key)
                && (!key.resource.is_bytes() || other.total() >= finding.total() / 2)
        };
        if let Some(cause) = self.findings.iter().position(explains) {
            return Some((Blame::ForHeldBlocks { pool, noun: blocks.noun }, Some(cause)));
        }
        if let Some(blame) = self.for_graphs(pool, held) {
            return Some((blame, None));
        }
        let are_ever_larger = |other: &Finding| {
            other.key.library == blocks.library
                && other.key.may_share_device(key)
                && other.observed.is_some_and(|it| it.reason == Reason::EverLarger)
        };
        let larger = self.findings.iter().find(|it| are_ever_larger(it));
        let larger = larger.and_then(|it| it.stacks.first()).cloned();
        let is_it =
            |it: &&Pool| it.name == pool && key.device.is_none_or(|at| it.device == Some(at));
        let fullest =
            |it: &Pool| it.timeline.iter().copied().max_by_key(|at| (at.reserved, at.in_use));
        let seen =
            self.pools.iter().filter(is_it).filter_map(fullest).filter(|it| it.in_use.is_some());
        let sum = seen.reduce(|one, other| Usage {
            in_use: one.in_use.zip(other.in_use).map(|(one, other)| one.saturating_add(other)),
            reserved: one.reserved.saturating_add(other.reserved),
            ..one
        });
        let fullest = sum.map(|sum| (blocks.noun, sum));
        Some((Blame::Reserve { pool, fullest, is_emptied, larger }, None))
    }

    /// For objects that a pool's own code makes for its blocks, as long as there are enough of those.
    pub fn made_for_blocks(&self, index: usize) -> Option<(Blame, Option<usize>)> {
        let finding = &self.findings[index];
        let pool = KnownPool::making(&finding.key.api)?;
        let blocks = &pool.blocks;
        let is_pools = |stack: &Stack| {
            let first = stack.frames.iter().find(|frame| frame.role == FrameRole::User);
            first.and_then(|frame| frame.module.as_deref()).is_some_and(|file| pool.is_in(file))
        };
        let mut growing = finding.stacks.iter().filter(|it| it.verdict == Verdict::Growing);
        growing.all(is_pools).then_some(())?;
        let most = |index| self.reserved_pieces(index).1;
        let causes = (0..self.findings.len()).filter(|&other| {
            let Finding { key, verdict, .. } = &self.findings[other];
            (&*key.api, *verdict) == (blocks.api, Verdict::Growing)
                && most(other) >= most(index) / MOST_FOR_A_BLOCK
        });
        // The framework's pinned arrays have them too.
        let cause = causes.min_by_key(|&it| self.findings[it].key.library != blocks.library)?;
        Some((Blame::ForHeldBlocks { pool: pool.name, noun: blocks.noun }, Some(cause)))
    }

    /// For the records that a compiled program's outputs have on the heap. All that rose with those is
    /// at the line that makes them, or in the runtime's threads, and there is less of it than of them.
    pub fn records_of_blocks(&self, index: usize) -> Option<(Blame, Option<usize>)> {
        let line = |stack: &Stack| caller(stack).and_then(|at| at.file.clone().zip(at.line));
        let heap = &self.groups[index];
        self.findings.iter().enumerate().find_map(|(other, finding)| {
            let (pool, blocks) = KnownPool::with_blocks(&finding.key.library)?;
            (pool.runs_compiled_programs && finding.total() > self.findings[index].total())
                .then_some(())?;
            let growth = self.groups[other].counted().first()?.growth()?;
            let middle = growth.first_birth.0.midpoint(growth.last_birth.0);
            let late = heap.suspects().filter(|site| site.last_peak.0 > middle);
            let late = stacks::of_sites(self.facts, late.map(|site| &site.record));
            let own = BTreeSet::from_iter(late.iter().filter_map(line));
            let theirs = BTreeSet::from_iter(finding.suspect_stacks().filter_map(line));
            let blame = Blame::ForHeldBlocks { pool: pool.name, noun: blocks.noun };
            (!own.is_empty() && own.is_subset(&theirs)).then_some((blame, Some(other)))
        })
    }

    /// The growing blocks that explain why a finding rises, though it shows too little to be judged.
    pub fn blocks_behind(&self, index: usize) -> Option<usize> {
        match self.findings[index].key.kind {
            Kind::Heap => self.records_of_blocks(index)?.1,
            _ => self.reserve(index)?.1,
        }
    }

    /// How many pieces the pool took where it grows, and the most that it had at once.
    fn reserved_pieces(&self, index: usize) -> (u64, u64) {
        self.groups[index].culprits().fold((0, 0), |(made, held), site| {
            (site.record.counters.born.saturating_add(made), site.most_blocks.saturating_add(held))
        })
    }

    /// To allocate during a capture, a pool has to change the thread's capture mode and change it
    /// back. So those calls say how many of its pieces can be graphs'.
    fn for_graphs(&self, pool: &'static str, pieces: u64) -> Option<Blame> {
        let calls = |part: &str| {
            let sources = self.facts.sources.iter().filter(|source| source.name.contains(part));
            sources.fold(0, |sum, source| source.calls.saturating_add(sum))
        };
        let (captures, instantiated) = (calls("StreamBeginCapture"), calls("GraphInstantiate"));
        let in_captures = calls("ThreadExchangeStreamCaptureMode") / 2;
        (captures as f64 >= FEWEST_REPEATS && in_captures > pieces / 2)
            .then_some(Blame::ForGraphs { pool, captures, instantiated })
    }
}
