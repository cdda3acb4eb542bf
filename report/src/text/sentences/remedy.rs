//! What to do, where the evidence shows a known compiler, pool, cache or mistake.

use crate::model::{Blame, Finding, Kind, Owner, Reachability, Resource, Stack, Verdict};
use crate::text::holders;
use gputrack_apis::caches::Cache;
use gputrack_apis::compilers::Compiler;
use gputrack_apis::habits;

const ARENAS: &str = "These are the arenas of Python's small objects, and the line is whichever \
    filled the last one. Run with PYTHONMALLOC=malloc to get the line that keeps them.";
const FAILED_CAPTURES: &str = "A graph's private pool is never released after its capture has \
    failed. Remove what makes the captures fail, such as a wait for the GPU inside them.";
const KEPT_GRAPHS: &str = "A graph's private pool stays for as long as the graph does. Drop the \
    graphs that are not replayed any more, or have the captures share one pool.";
const JOINED: &str = "If that line joins each step's results to the earlier ones, reduce them as \
    they come, or move them to the host. ";
const COPIES: &str = "A forked process copies each page that it writes to, and Python writes to an \
    object whenever it reads it. Keep a data set in NumPy arrays or tensors, and not in lists or dicts.";

/// `called` has all the APIs that the program called.
pub fn of(finding: &Finding, called: &[&str]) -> Option<String> {
    if finding.verdict > Verdict::Inconclusive {
        return None;
    }
    if let Some(compiler) = finding.compiler.as_deref().and_then(Compiler::by_name) {
        return Some(format!("{}. See {}", compiler.advice, compiler.link));
    }
    let known = || for_pool(finding).or_else(|| for_cache(finding));
    let held = || holders::advice(&finding.holders).filter(|_| finding.verdict == Verdict::Growing);
    known().or_else(|| held().or_else(|| for_mistake(finding, called)).map(str::to_owned))
}

fn for_pool(finding: &Finding) -> Option<String> {
    let pool = finding.pool()?;
    match *finding.blame.as_ref()? {
        Blame::ForGraphs { captures, instantiated, .. } => {
            Some(if instantiated < captures / 2 { FAILED_CAPTURES } else { KEPT_GRAPHS }.to_owned())
        }
        // Its usual advice is about blocks that were freed, and those were not seen.
        Blame::Reserve { fullest: None, .. } => {
            Some(format!("{}. See {}", pool.advice_if_unseen()?, pool.link))
        }
        Blame::Reserve { is_emptied, ref larger, .. } => {
            let joined = if larger.is_some() { JOINED } else { "" };
            Some(format!(
                "{joined}{}. See {}",
                pool.advice(&finding.key.api, is_emptied),
                pool.link
            ))
        }
        _ => None,
    }
}

fn for_cache(finding: &Finding) -> Option<String> {
    let cache = finding.cache.filter(|_| finding.reachability != Some(Reachability::Lost));
    let Cache { name, bound, setting, link, .. } = cache?;
    Some(format!("This looks like {name}, which holds {bound}: {setting}. See {link}"))
}

fn for_mistake(finding: &Finding, called: &[&str]) -> Option<&'static str> {
    let key = &finding.key;
    match key.kind {
        Kind::Pool => None,
        _ if matches!(finding.blame, Some(Blame::Workers { are_copies: true, .. })) => Some(COPIES),
        Kind::Heap if key.resource == Resource::Mapped => {
            finding.stacks.first().filter(|stack| is_interpreters(stack)).map(|_| ARENAS)
        }
        // A package's user can't make the calls that these speak of.
        _ if finding.owner == Owner::Application && finding.manager().is_none() => {
            habits::advice(&key.api, key.handle_type.as_ref()?, called)
        }
        _ => None,
    }
}

/// Whether Python itself asked for the memory.
fn is_interpreters(stack: &Stack) -> bool {
    stack
        .frames
        .iter()
        .find(|frame| frame.python().is_none())
        .is_some_and(|it| it.is_interpreters())
}
