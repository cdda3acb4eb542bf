//! What follows from a report's findings, and is written beside them: what each adds up to, and
//! what to do about it. So a report of any release has these.

use super::caches::Cache;
use super::pools::KnownPool;
use super::{Finding, FrameRole, Owner, Reachability, Resource, Verdict};
use std::cmp::Reverse;

/// Mistakes that a finding's API and handle type give away.
const MISTAKES: &[(&str, &str, &str)] = &[
    ("clEnqueue", "event", "Call clReleaseEvent on each event, or pass NULL where none is needed."),
    (
        "cufftCreate",
        "plan",
        "cufftPlanMany and its kin make a plan of their own: after cufftCreate, use cufftMakePlanMany.",
    ),
];

const HELD_TENSORS: &str = "Keep .item() or .detach().cpu() in place of a tensor, which also holds \
    all that its gradient needs.";

impl Finding {
    /// What its own growth adds up to, in bytes or as a count. For a doubt, what the call
    /// paths in doubt keep.
    pub fn total(&self) -> u64 {
        let kept = self.curve.last().map_or(0, |point| point.1);
        match self.verdict {
            Verdict::Growing if kept > self.one_time => kept - self.one_time,
            Verdict::Growing => (self.per_call * self.calls as f64) as u64,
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

    /// The bytes of its growth, with all that it pins among `findings`. Pinned mappings are left
    /// out: they are mostly the address space of its device memory. So is the pool that tensors are in.
    pub fn total_bytes(&self, findings: &[Self]) -> u64 {
        self.with_pinned(findings).map(Self::total).fold(0, u64::saturating_add)
    }

    /// The findings that make up its `total_bytes`.
    pub fn with_pinned<'a>(&'a self, findings: &'a [Self]) -> impl Iterator<Item = &'a Self> {
        let is_pinned = |other: &&Self| {
            other.key != self.key
                && other.key.resource != Resource::Mapped
                && !(self.key.is_tensors() && other.key.resource == Resource::Device)
                && other.caused_by.as_ref() == Some(&self.key)
        };
        let pinned =
            findings.iter().take_while(|_| self.verdict == Verdict::Growing).filter(is_pinned);
        pinned.chain([self]).filter(|finding| finding.key.resource.is_bytes())
    }

    /// What to do, where a known cache or mistake matches.
    pub fn remedy(&self) -> Option<String> {
        if self.key.is_tensors() {
            return (self.verdict == Verdict::Growing).then(|| HELD_TENSORS.to_owned());
        } else if let Some(pool) = KnownPool::of(self).filter(|_| self.owner == Owner::Unknown) {
            return Some(pool.remedy());
        }
        let cache = self.stacks.iter().find_map(|stack| {
            let files = |role| {
                stack
                    .frames
                    .iter()
                    .filter(move |frame| frame.role == role)
                    .filter_map(|frame| frame.module.as_deref())
            };
            Cache::find(
                &self.key,
                files(FrameRole::User).next(),
                &files(FrameRole::Vendor).collect::<Vec<_>>(),
            )
        });
        let mistake = MISTAKES.iter().find(|(api, handle_type, _)| {
            self.owner == Owner::Application
                && self.key.resource == Resource::Handle
                && self.key.api.starts_with(api)
                && self.key.handle_type.as_deref() == Some(handle_type)
        });
        let is_held =
            self.verdict <= Verdict::Inconclusive && self.reachability != Some(Reachability::Lost);
        cache.filter(|_| is_held).map(Cache::remedy).or(mistake.map(|row| row.2.to_owned()))
    }

    /// Within a verdict, what costs most comes first, and a cause before what it pins.
    pub fn rank(findings: &mut Vec<Self>) {
        findings.sort_by(Self::report_order);
        let tensors = findings.iter().find(|finding| finding.key.is_tensors());
        // The pool that holds them is larger than they are.
        let most = |finding: &Self| {
            let cause = tensors.filter(|tensors| finding.caused_by.as_ref() == Some(&tensors.key));
            cause.map_or(u64::MAX, |tensors| tensors.total_bytes(findings))
        };
        let totals: Vec<u64> = findings
            .iter()
            .map(|finding| finding.total_bytes(findings).min(most(finding)))
            .collect();
        let mut ranked: Vec<_> = totals.into_iter().zip(std::mem::take(findings)).collect();
        ranked.sort_by_key(|(total, finding)| (finding.verdict, Reverse(*total)));
        findings.extend(ranked.into_iter().map(|(_, finding)| finding));
    }
}
