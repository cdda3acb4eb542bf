//! What follows from a report's findings: what each adds up to, and their order.

use super::{Finding, Kind, Report, Resource, Verdict};
use std::cmp::{Ordering, Reverse};

impl Finding {
    /// What its own growth adds up to, in bytes or as a count. For a doubt, what the call
    /// paths in doubt keep.
    pub fn total(&self) -> u64 {
        let kept = self.curve.last().map_or(0, |point| point.1);
        match self.verdict {
            Verdict::Growing if kept > self.one_time => kept - self.one_time,
            Verdict::Growing => (self.per_call * self.calls as f64).round() as u64,
            Verdict::Inconclusive => {
                let in_doubt = self.stacks.iter().filter(|stack| stack.verdict == self.verdict);
                in_doubt
                    .map(|stack| stack.kept)
                    .reduce(u64::saturating_add)
                    .unwrap_or(self.one_time)
            }
            _ => 0,
        }
    }

    /// All that it keeps at the end.
    pub fn kept(&self) -> u64 {
        let growth = if self.verdict == Verdict::Growing { self.total() } else { 0 };
        self.one_time.saturating_add(growth)
    }

    /// The findings that make up its `total_bytes`: itself, and what it pins. Pinned mappings are
    /// left out, since they are mostly the address space of its device memory.
    pub fn with_pinned<'a>(&'a self, findings: &'a [Self]) -> impl Iterator<Item = &'a Self> {
        let is_pinned = |other: &&Self| {
            other.key != self.key
                && other.verdict == Verdict::Growing
                && other.key.resource != Resource::Mapped
                && other.caused_by.as_ref() == Some(&self.key)
                && !other.is_reserve()
        };
        let pinned =
            findings.iter().take_while(|_| self.verdict == Verdict::Growing).filter(is_pinned);
        pinned.chain([self]).filter(|finding| finding.key.resource.is_bytes())
    }

    /// Whether it is the memory that a pool took for the blocks of another finding.
    pub fn is_reserve(&self) -> bool {
        let is_in_it = |kind, resource| (kind, resource) == (Kind::Pool, self.key.resource);
        self.caused_by.as_ref().is_some_and(|cause| is_in_it(cause.kind, cause.resource))
    }

    /// The worse verdict first, then the faster growth, then the larger amount.
    pub fn worst_first(&self, other: &Self) -> Ordering {
        let by_verdict = self.verdict.cmp(&other.verdict);
        by_verdict
            .then(other.per_call.total_cmp(&self.per_call))
            .then(other.one_time.cmp(&self.one_time))
    }
}

impl Report {
    /// Sets the fields that follow from others, and puts the findings in order. Whoever makes or
    /// changes a report calls it last.
    pub fn derive(&mut self) {
        let calls = self.gpu_calls().max(1);
        // An entry of `outside` may have only its bytes.
        for entry in self.findings.iter_mut().filter(|f| f.key.kind == Kind::Heap && f.calls == 0) {
            entry.calls = calls;
            match entry.verdict {
                Verdict::Growing => entry.per_call = entry.total_bytes as f64 / calls as f64,
                _ => entry.one_time = entry.total_bytes,
            }
        }
        for index in 0..self.findings.len() {
            let finding = &self.findings[index];
            let parts = finding.with_pinned(&self.findings).map(Finding::total);
            let derived = (parts.fold(0, u64::saturating_add), self.full_in(finding));
            (self.findings[index].total_bytes, self.findings[index].full_in) = derived;
        }
        for failure in self.out_of_memory.iter_mut().filter(|failure| !failure.is_kill()) {
            failure.cause = failure.find_cause();
        }
        self.peaks.sort_by_key(|peak| Reverse(peak.bytes));
        self.rank();
    }

    /// In how many seconds the memory that a finding takes will be full, if it is still rising.
    fn full_in(&self, Finding { key, timing, process, .. }: &Finding) -> Option<f64> {
        let breakdown = self.breakdown.as_ref().filter(|it| it.process == *process)?;
        let room = match (key.kind, key.resource) {
            // The room is the process's own, and copies of its pages have a bound.
            _ if key.in_workers => None,
            (Kind::Heap, _) | (_, Resource::Host | Resource::Pinned) => breakdown.host.room,
            (_, Resource::Device) => breakdown.device.room,
            _ => None,
        }?;
        let is_rising = timing.still_rising && timing.per_hour > 0.0;
        is_rising.then(|| (room as f64 / timing.per_hour * 3600.0).round())
    }

    /// Within a verdict, what costs most comes first, a cause before what it pins, and bytes before
    /// counts.
    fn rank(&mut self) {
        // A pool's reserve is larger than the blocks that it is for.
        let pools = self.growing().filter(|finding| finding.key.kind == Kind::Pool);
        let pools: Vec<_> = pools.map(|pool| (Some(pool.key.clone()), pool.total_bytes)).collect();
        let rank = |f: &Finding| {
            let most = pools.iter().find(|pool| pool.0 == f.caused_by).map(|pool| pool.1);
            let bytes = f.total_bytes.min(most.unwrap_or(u64::MAX));
            (f.verdict, Reverse(bytes), f.caused_by.is_some(), !f.key.resource.is_bytes())
        };
        self.findings.sort_by(|one, other| {
            let by_rank = rank(one).cmp(&rank(other));
            by_rank.then(one.worst_first(other)).then_with(|| one.key.cmp(&other.key))
        });
    }
}
