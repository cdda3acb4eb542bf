//! A candidate reproducer: which recorded calls it makes once, and which in each cycle.

use super::history::{CallId, History, ObjectId};
use super::table::Habit;
use std::collections::{BTreeMap, BTreeSet};

pub type Calls = BTreeSet<CallId>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub set_up: Calls,
    pub cycle: Calls,
    pub on_new_threads: bool,
    /// An empty kernel takes the place of the program's.
    pub hides_source: bool,
    pub hides_options: bool,
    /// Events that nothing waits for are not asked for.
    pub skips_events: bool,
    /// What the program had in its environment, and the reproducer must set.
    pub variables: BTreeMap<String, String>,
}

impl Plan {
    pub fn calls(&self) -> impl Iterator<Item = CallId> + '_ {
        self.set_up.iter().chain(&self.cycle).copied()
    }

    pub fn has(&self, call: CallId) -> bool {
        self.set_up.contains(&call) || self.cycle.contains(&call)
    }

    /// One whose cycle is both cycles.
    pub fn join(mut self, other: &Self, history: &History) -> Self {
        self.cycle.extend(&other.cycle);
        self.set_up.extend(&other.set_up);
        self.settled(history)
    }

    /// A call that needs something of the cycle's belongs to the cycle.
    pub fn settled(mut self, history: &History) -> Self {
        for call in std::mem::take(&mut self.set_up) {
            let is_cyclic = |&id: &ObjectId| self.cycle.contains(&history.objects[id].maker);
            if self.cycle.contains(&call) || history.calls[call].uses.iter().any(is_cyclic) {
                self.cycle.insert(call);
            } else {
                self.set_up.insert(call);
            }
        }
        self
    }

    /// The calls that can be left out by themselves. A release goes only with what it releases,
    /// and a library's start with the last of its calls.
    pub fn optional(&self, history: &History) -> Vec<CallId> {
        let is_optional = |&call: &CallId| {
            history.calls[call].ends.is_none()
                && history.calls[call].function.habit != Habit::Starts
        };
        self.calls().filter(is_optional).collect()
    }

    /// Without these calls, those that need them, and the set-up that only they needed.
    pub fn without(&self, dropped: &[CallId], history: &History) -> Self {
        let mut kept = Calls::new();
        for call in Calls::from_iter(self.calls()) {
            let is_made = |&id: &ObjectId| kept.contains(&history.objects[id].maker);
            if !dropped.contains(&call) && history.calls[call].uses.iter().all(is_made) {
                kept.insert(call);
            }
        }
        let cycle = &kept & &self.cycle;
        let mut needed =
            BTreeSet::from_iter(cycle.iter().flat_map(|&call| &history.calls[call].uses));
        // A change comes later than its object, and may need other objects.
        let mut set_up = Calls::new();
        while let Some(&next) = kept.iter().find(|&call| {
            let recorded = &history.calls[*call];
            let serves = recorded
                .makes
                .iter()
                .copied()
                .chain(recorded.changes())
                .any(|id| needed.contains(&id));
            !cycle.contains(call) && !set_up.contains(call) && (serves || recorded.is_ambient())
        }) {
            set_up.insert(next);
            needed.extend(&history.calls[next].uses);
        }
        let mut plan = Self { set_up, cycle, ..self.clone() };
        let functions = || plan.calls().map(|call| history.calls[call].function);
        let families =
            BTreeSet::from_iter(functions().filter(|f| f.habit != Habit::Starts).map(|f| f.family));
        plan.set_up.retain(|&call| families.contains(history.calls[call].function.family));
        plan
    }

    /// Whether the cycle gives the device work and never waits for it.
    pub fn runs_ahead(&self, history: &History) -> bool {
        let functions = || self.cycle.iter().map(|&call| history.calls[call].function);
        functions().any(|function| function.enqueues())
            && !functions().any(|function| function.habit == Habit::Waits)
    }
}
