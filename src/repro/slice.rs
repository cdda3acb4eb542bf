//! Cuts a cycle out of a history, around one call of the leaking function.

use super::history::{CallId, History, ObjectId};
use super::plan::{Calls, Plan};
use super::rounds::Round;
use gputrack_apis::Family;
use std::collections::BTreeMap;
use std::rc::Rc;

/// More calls than this are not taken from one object, or from one round.
const MOST_CALLS: usize = 1000;

/// How much goes into the cycle. Each takes in more than the one before, in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The life of each object that the call has to do with, and that is new since the last round.
    NewObjects,
    /// Also of those that are gone before the last round: a batch, or an outer loop's.
    PassingObjects,
    /// Also the thread's other calls of the round into the same library.
    Library,
    Thread,
}

struct Slicer<'a> {
    history: &'a History,
    round: Round,
    reach: Reach,
    plan: Plan,
}

/// An error says which argument cannot be rebuilt.
pub fn slice(
    history: &History,
    round: Round,
    reach: Reach,
    on_new_threads: bool,
) -> Result<Plan, Rc<str>> {
    if let Some(flaw) = &history.calls[round.call].flaw {
        return Err(flaw.clone());
    }
    let plan = Plan { on_new_threads, ..Plan::default() };
    let mut slicer = Slicer { history, round, reach, plan };
    let scope = history.calls[round.call].within.map(|id| history.objects[id].maker);
    [round.call].into_iter().chain(scope).for_each(|call| slicer.take(call, true));
    for &id in history.calls[round.call].awaited() {
        slicer.take(history.objects[id].maker, slicer.is_cyclic(id));
    }
    slicer.take_neighbours();
    slicer.take_wait();
    slicer.take_ambient();
    Ok(slicer.plan.settled(history))
}

impl Slicer<'_> {
    fn is_cyclic(&self, id: ObjectId) -> bool {
        let object = &self.history.objects[id];
        let is_passing = object.ended_by.is_some_and(|end| end < self.round.last);
        object.maker >= self.round.start
            || object.ended_by == Some(self.round.call)
            || self.reach == Reach::PassingObjects && is_passing
    }

    /// Adds a call, and all that it needs.
    fn take(&mut self, first: CallId, is_in_cycle: bool) {
        let History { calls, objects, .. } = self.history;
        let mut wanted = vec![(first, is_in_cycle)];
        while let Some((at, is_in_cycle)) = wanted.pop() {
            let call = &calls[at];
            let part = if is_in_cycle { &mut self.plan.cycle } else { &mut self.plan.set_up };
            if call.flaw.is_some() || !part.insert(at) {
                continue;
            }
            for &id in &call.uses {
                wanted.push((objects[id].maker, is_in_cycle && self.is_cyclic(id)));
                if at == first || call.changes() != Some(id) {
                    let changes = self.history.changes_before(id, at).into_iter();
                    let stands = |&change: &CallId| {
                        call.changes() != Some(id)
                            || calls[change].kind_of_change() != call.kind_of_change()
                    };
                    let place = |change| (change, is_in_cycle && change >= self.round.start);
                    wanted.extend(changes.filter(stands).map(place));
                }
            }
            for &id in call.makes.iter().filter(|_| is_in_cycle) {
                let users = objects[id].users.iter().take(MOST_CALLS).chain(&objects[id].ended_by);
                let has_room = self.plan.cycle.len() < MOST_CALLS;
                wanted.extend(users.filter(|_| has_room).map(|&user| (user, true)));
            }
        }
    }

    fn on_thread(
        &self,
        span: std::ops::Range<CallId>,
    ) -> impl DoubleEndedIterator<Item = CallId> + use<'_> {
        let calls = &self.history.calls;
        span.filter(|&at| {
            calls[at].thread == calls[self.round.call].thread && calls[at].flaw.is_none()
        })
    }

    fn take_neighbours(&mut self) {
        let History { calls, objects, .. } = self.history;
        let is_near = |&at: &CallId| match self.reach {
            Reach::NewObjects | Reach::PassingObjects => false,
            Reach::Library => calls[at].function.family == calls[self.round.call].function.family,
            Reach::Thread => true,
        };
        // The round begins with the end of the one before, whose objects are not ours.
        let is_left_over = |&id: &ObjectId| {
            !self.is_cyclic(id) && objects[id].ended_by.is_some_and(|end| end < self.round.call)
        };
        let fits =
            |&at: &CallId| calls[at].failure.is_none() && !calls[at].uses.iter().any(is_left_over);
        let near = self.on_thread(self.round.start..self.round.call).filter(is_near).filter(fits);
        Calls::from_iter(near.rev().take(MOST_CALLS))
            .into_iter()
            .for_each(|at| self.take(at, true));
    }

    /// The first wait after the cycle's last work.
    fn take_wait(&mut self) {
        let calls = &self.history.calls;
        let Some(&work) = self.plan.cycle.iter().rfind(|&&at| calls[at].function.enqueues()) else {
            return;
        };
        let mut later = self.on_thread(work..calls.len()).take(MOST_CALLS);
        let wait = later.find(|&at| calls[at].waits() && calls[at].failure.is_none());
        drop(later);
        if let Some(wait) = wait.filter(|_| self.plan.runs_ahead(self.history)) {
            self.take(wait, true);
        }
    }

    /// The latest call of each function whose effect is still there.
    fn take_ambient(&mut self) {
        let History { calls, objects, ambient } = self.history;
        let own = &calls[self.round.call];
        let ecosystem = |family| Family::by_name(family).map(|family| family.ecosystem);
        let is_there =
            |&id: &ObjectId| objects[id].ended_by.is_none_or(|end| end > self.round.call);
        let mut latest = BTreeMap::new();
        for (&(name, thread), made) in ambient {
            let earlier = made[..made.partition_point(|&at| at < self.round.call)].iter().rev();
            let stands =
                |&&at: &&CallId| calls[at].makes.iter().chain(&calls[at].uses).all(is_there);
            let found = earlier.take(MOST_CALLS).find(stands).map(|&at| (thread == own.thread, at));
            let best = latest.entry(name).or_insert(found);
            *best = found.max(*best);
        }
        for (is_on_thread, at) in latest.into_values().flatten() {
            let function = calls[at].function;
            if ecosystem(function.family) == ecosystem(own.function.family) && !self.plan.has(at) {
                let is_repeated = at >= self.round.start || self.plan.on_new_threads;
                self.take(at, is_on_thread && is_repeated);
            }
        }
        self.plan = self.plan.clone().settled(self.history).without(&[], self.history);
    }
}
