//! Takes from a plan all that the leak does not need.

use super::leak;
use super::plan::Plan;
use super::search::{Found, Search};
use super::table::Role;
use super::trial::Outcome;
use anyhow::Result;

impl Search<'_> {
    pub fn shrink(&mut self, mut best: Found) -> Result<Found> {
        // First, since the program's own kernels are what is slow to build and run.
        self.hide_source(&mut best)?;
        self.drop_calls(&mut best)?;
        self.hide_source(&mut best)?;
        let simplifications: [fn(&mut Plan); 4] = [
            |plan| plan.hides_options = true,
            |plan| plan.skips_events = true,
            |plan| plan.on_new_threads = false,
            |plan| plan.variables.clear(),
        ];
        for simplify in simplifications {
            let mut plan = best.plan.clone();
            simplify(&mut plan);
            self.adopt(plan, &mut best)?;
        }
        for name in best.plan.variables.clone().keys() {
            let mut plan = best.plan.clone();
            plan.variables.remove(name);
            self.adopt(plan, &mut best)?;
        }
        Ok(best)
    }

    /// Halves, then quarters and so on, down to single calls.
    fn drop_calls(&mut self, best: &mut Found) -> Result<()> {
        let mut length = best.plan.optional(self.history).len();
        while length > 1 {
            length = length.min(best.plan.optional(self.history).len()).div_ceil(2);
            for dropped in best.plan.optional(self.history).rchunks(length) {
                let plan = best.plan.without(dropped, self.history);
                if !plan.runs_ahead(self.history) || best.plan.runs_ahead(self.history) {
                    self.adopt(plan, best)?;
                }
            }
        }
        Ok(())
    }

    /// With an empty kernel that takes no arguments, or else those that the program gave its own.
    fn hide_source(&mut self, best: &mut Found) -> Result<()> {
        let sets_argument = |&call: &usize| {
            self.history.calls[call].value_as(|role| matches!(role, Role::Slot)).is_some()
        };
        let arguments = Vec::from_iter(best.plan.calls().filter(sets_argument));
        self.adopt(
            Plan { hides_source: true, ..best.plan.without(&arguments, self.history) },
            best,
        )?;
        self.adopt(Plan { hides_source: true, ..best.plan.clone() }, best)
    }

    fn adopt(&mut self, plan: Plan, best: &mut Found) -> Result<()> {
        if self.calls_api(&plan)
            && let Outcome::Leaks(finding) = self.bench.measure(&plan, best.cycles)?
            && leak::is_fast_enough(&best.goal, &finding)
            && !leak::keeps_more(&finding, &best.finding)
        {
            (best.plan, best.finding) = (plan, *finding);
        }
        Ok(())
    }
}
