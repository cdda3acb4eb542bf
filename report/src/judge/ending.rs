//! What a rise at the end of a run can be, other than a leak: one pass over some objects, such as a
//! last copy of the weights, or work that the GPU has not got to yet.
//!
//! Earlier in a run they need no rule, since the silence after them shows what they were.

use super::evidence::{Calls, Cycle, Evidence, Keeper};
use super::thresholds::{FEWEST_REPEATS, MARGIN, MOST_LAYERS, OVERDUE, QUEUE_DEPTH, TEARDOWN};
use gputrack_ledger::Tick;

/// Whether births from `first` to `last` came in a short last stretch without the usual work. A
/// program that never computed has no such work.
pub fn is_burst(evidence: &Evidence, first: Tick, last: Tick) -> bool {
    evidence.end.since(first) <= first.0 / TEARDOWN
        && evidence.work.calls.computed as f64 >= FEWEST_REPEATS
        && (computes_no_more(evidence) || is_within_a_few_steps(evidence, first, last))
}

fn computes_no_more(evidence: &Evidence) -> bool {
    let before = evidence.history.map_or(0, |history| history.computed_before);
    let since = evidence.work.calls.computed.saturating_sub(before);
    before as f64 >= FEWEST_REPEATS && (since as f64) < FEWEST_REPEATS
}

/// A step of the work uses all of the objects, so one pass over them takes no longer than a few
/// steps did. It may need a temporary or two, whereas a new phase of the work has many. If the work
/// went on, the births must fit within a step or two of it.
fn is_within_a_few_steps(evidence: &Evidence, first: Tick, last: Tick) -> bool {
    let periods = |is_it: &dyn Fn(&Cycle) -> bool| {
        let cycles = evidence.work.cycles.iter().filter(|cycle| is_it(cycle));
        let mut periods: Vec<f64> = cycles.map(|cycle| cycle.period as f64).collect();
        periods.sort_by(f64::total_cmp);
        periods
    };
    let going_on = periods(&|it| it.last_birth >= first);
    let stopped = periods(&|it| (1..=first.0 / TEARDOWN).contains(&first.since(it.last_birth)));
    let span = last.since(first) as f64;
    if going_on.len() as f64 > MARGIN {
        return span <= MARGIN * going_on[going_on.len() / 2];
    }
    // Layers repeat within a step, and logging is rarer than one.
    going_on.len() < stopped.len() && span < FEWEST_REPEATS * stopped[stopped.len() * 3 / 4]
}

/// Whether nearly all the work that ran from `first` to `last` went on for long after that. Then what
/// followed was no epilogue, but more of the same.
pub fn work_went_on(evidence: &Evidence, first: Tick, last: Tick) -> bool {
    let (slack, middle) = (last.since(first) / TEARDOWN, Tick(first.0.midpoint(last.0)));
    let mut turns = [0u64; 2];
    let cycles = evidence.work.cycles.iter();
    for cycle in cycles.filter(|it| (it.first_birth..=it.last_birth).contains(&middle)) {
        let went_on =
            cycle.first_birth.since(first) <= slack && cycle.last_birth.since(last) > slack;
        let sum = &mut turns[usize::from(went_on)];
        *sum = sum.saturating_add(cycle.turns);
    }
    turns[0] < turns[1] / TEARDOWN
}

/// Whether the application is overdue at a site. Where few blocks stay, or few are sampled, all of its
/// births show that much sooner than the survivors do.
pub fn has_gone_quiet(evidence: &Evidence) -> bool {
    let (last, calls) = (evidence.counters.last_birth, evidence.counters.calls);
    evidence.keeper == Keeper::Application
        && evidence.end.since(last) as f64 > OVERDUE * last.0 as f64 / calls as f64
}

/// Whether a rise of code or of a library's memory was over before the user's loops were under way, as
/// when a compiler tries out kernels.
pub fn came_before_the_loops(evidence: &Evidence, repeats: f64) -> bool {
    (evidence.keeper == Keeper::Library || evidence.bound.is_for_new_code)
        && repeats <= MOST_LAYERS
        && evidence.counters.last_birth < evidence.work.began
}

/// Whether a site was busy only during the start-up of a program that then computed for long.
pub fn was_start_up(evidence: &Evidence) -> bool {
    let (now, last) = (evidence.work.calls, evidence.counters.last_birth);
    let then = evidence.work.earlier.iter().find(|it| it.0 >= last).map_or(now, |it| it.1);
    evidence.end.since(last) / TEARDOWN > last.0
        && now.computed.saturating_sub(then.computed) as f64 >= FEWEST_REPEATS
}

/// Whether so many objects, born from `first` on, may all belong to work that is still queued: the
/// program has been computing since, and has waited for the GPU only at its end.
pub fn is_in_flight(evidence: &Evidence, first: Tick, objects: f64) -> bool {
    let (now, earlier) = (evidence.work.calls, &evidence.work.earlier);
    let then = earlier.iter().rfind(|it| it.0 <= first).map_or(Calls::default(), |it| it.1);
    evidence.is_for_queued_work
        && objects <= QUEUE_DEPTH as f64
        && now.computed.saturating_sub(then.computed) as f64 >= FEWEST_REPEATS
        && now.waited.saturating_sub(then.waited) as f64 <= MARGIN
}
