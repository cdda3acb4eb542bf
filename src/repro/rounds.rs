//! Sorts the calls of the leaking function by their arguments, and picks one round of each sort.

use super::history::{CallId, History};
use gputrack_apis::base_name;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// How many of the calls on an object help to tell one round from another.
const USES_COMPARED: usize = 16;
/// Fewer threads than this are a pool, sooner than one for each piece of work.
const MANY_THREADS: usize = 4;

/// One call of the function, and the stretch of the history that leads up to it.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub start: CallId,
    pub call: CallId,
    /// The history's last call of the function.
    pub last: CallId,
}

pub struct Rounds {
    /// The commonest sort first.
    pub typical: Vec<Round>,
    pub has_many_threads: bool,
}

pub fn of(history: &History, api: &str) -> Rounds {
    let History { calls, objects, .. } = history;
    let is_of_api = |&at: &CallId| base_name(calls[at].function.name) == api;
    let all = Vec::from_iter((0..calls.len()).filter(is_of_api));
    let mut sorts: BTreeMap<Vec<u64>, Vec<CallId>> = BTreeMap::new();
    for &at in &all {
        let own = calls[at].makes.iter().chain(&calls[at].ends);
        let users = own.flat_map(|&id| objects[id].users.iter().take(USES_COMPARED));
        let shapes = [&at].into_iter().chain(users).map(|&call| calls[call].shape);
        sorts.entry(shapes.collect()).or_default().push(at);
    }
    let mut sorts = Vec::from_iter(sorts.into_values());
    sorts.sort_by_key(|sort| (Reverse(sort.len()), Reverse(sort[0])));
    let mut first_calls = BTreeMap::new();
    for (at, call) in calls.iter().enumerate() {
        first_calls.entry(call.thread).or_insert(at);
    }

    let round = |sort: &Vec<CallId>| {
        // The middle is clear of start-up and of teardown.
        let call = sort[sort.len() / 2];
        let thread = calls[call].thread;
        let earlier = &all[..all.partition_point(|&at| at < call)];
        let mut alike_first = sort[..sort.len() / 2].iter().rev().chain(earlier.iter().rev());
        let start = match (alike_first.find(|&&at| calls[at].thread == thread), earlier.last()) {
            (Some(previous), _) => previous + 1,
            (None, Some(previous)) => first_calls[&thread].min(previous + 1),
            (None, None) => call,
        };
        Round { start, call, last: all[all.len() - 1] }
    };
    let threads = BTreeSet::from_iter(all.iter().map(|&at| calls[at].thread));
    Rounds {
        typical: sorts.iter().map(round).collect(),
        has_many_threads: threads.len() >= MANY_THREADS,
    }
}

/// What stands in for the leaking function when a library's own thread is what grows.
pub fn commonest_function(history: &History, family: &str) -> Option<&'static str> {
    let mut counts = BTreeMap::new();
    let functions = history.calls.iter().map(|call| call.function);
    for function in functions.filter(|function| function.family == family) {
        counts.entry(function.name).or_insert((function.enqueues(), 0)).1 += 1;
    }
    counts.into_iter().max_by_key(|&(_, rank)| rank).map(|(name, _)| base_name(name))
}
