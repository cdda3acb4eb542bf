//! What to do, where a known pool, cache or mistake matches. It follows from a finding's figures
//! and stacks alone, so a report of any release gets it.

use crate::model::{Blame, Finding, Kind, Owner, Reachability, Resource, Stack, Verdict};
use gputrack_apis::caches::Cache;
use gputrack_apis::habits;
use gputrack_apis::pools::KnownPool;

const ARENAS: &str = "These are the arenas of Python's small objects, and the line is whichever \
    filled the last one. Run with PYTHONMALLOC=malloc to get the line that keeps them.";

const COPIES: &str = "A forked process copies each page that it writes to, and Python writes to an \
    object whenever it reads it. Keep a data set in NumPy arrays or tensors, and not in lists or dicts.";

pub fn of(finding: &Finding) -> Option<String> {
    let key = &finding.key;
    let advice = match key.kind {
        _ if finding.verdict > Verdict::Inconclusive => None,
        Kind::Pool => (KnownPool::with_blocks(&key.library).map(|pool| pool.1.advice))
            .filter(|_| finding.verdict == Verdict::Growing),
        _ if matches!(finding.blame, Some(Blame::Workers { are_copies: true, .. })) => Some(COPIES),
        Kind::Heap if key.resource == Resource::Mapped => {
            finding.stacks.first().filter(|stack| is_interpreters(stack)).map(|_| ARENAS)
        }
        _ if finding.owner == Owner::Application => {
            key.handle_type.as_ref().and_then(|kind| habits::advice(&key.api, kind))
        }
        _ => None,
    };
    let pool = finding.pool().filter(|_| finding.owner == Owner::Unknown);
    let is_held = finding.verdict <= Verdict::Inconclusive
        && finding.reachability != Some(Reachability::Lost);
    let cache = || {
        let Cache { name, bound, setting, link, .. } = finding.cache().filter(|_| is_held)?;
        Some(format!("This looks like {name}, which holds {bound}: {setting}. See {link}"))
    };
    let of_pool = pool.map(|pool| format!("{}. See {}", pool.advice, pool.link));
    of_pool.or_else(cache).or(advice.map(str::to_owned))
}

/// Whether Python itself asked for the memory.
fn is_interpreters(stack: &Stack) -> bool {
    stack
        .frames
        .iter()
        .find(|frame| frame.python().is_none())
        .is_some_and(|it| it.is_interpreters())
}
