//! Recognises known pools and packages in a finding's stacks.

use super::{Finding, FrameRole, Stack, Verdict};
use gputrack_apis::habits::Manager;
use gputrack_apis::pools::KnownPool;

impl Finding {
    /// The package that made all of its growth, where that releases such objects for its user.
    pub fn manager(&self) -> Option<&'static Manager> {
        let manager_of = |stack: &Stack| {
            let mut above = stack.frames.iter().filter(|frame| frame.role == FrameRole::User);
            // Whatever is above the innermost line of Python only asked that line's code.
            let mut native = above.clone().map_while(|frame| frame.module.as_deref());
            let in_python = || Manager::of(&above.find_map(|frame| frame.python())?.file);
            native.find_map(Manager::of).or_else(in_python)
        };
        self.same_in_all(manager_of)
    }

    /// Those that grow, or else those that may.
    pub fn suspect_stacks(&self) -> impl Iterator<Item = &Stack> {
        self.stacks.iter().filter(|it| it.verdict <= self.verdict.min(Verdict::Inconclusive))
    }

    fn same_in_all<T: PartialEq>(
        &self,
        of: impl Fn(&Stack) -> Option<&'static T>,
    ) -> Option<&'static T> {
        let mut all = self.suspect_stacks().map(of);
        let first = all.next()??;
        all.all(|other| other == Some(first)).then_some(first)
    }

    /// The pool that asked for all of its growth.
    pub fn pool(&self) -> Option<&'static KnownPool> {
        let pool_of = |stack: &Stack| {
            let above = stack.frames.iter().filter(|frame| frame.role == FrameRole::User);
            let files = above.filter_map(|frame| frame.module.as_deref());
            KnownPool::behind(&self.key.api, files)
        };
        self.same_in_all(pool_of)
    }
}
