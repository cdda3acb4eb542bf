//! Recognises known pools in a finding's stacks.

use super::{Finding, FrameRole, Stack, Verdict};
use gputrack_apis::pools::KnownPool;

impl Finding {
    /// The pool that asked for all of its growth.
    pub fn pool(&self) -> Option<&'static KnownPool> {
        let pool_of = |stack: &Stack| {
            let above = stack.frames.iter().filter(|frame| frame.role == FrameRole::User);
            let functions = Vec::from_iter(above.clone().filter_map(|it| it.function.as_deref()));
            let files = above.filter_map(|frame| frame.module.as_deref());
            KnownPool::behind(&self.key.api, files, &functions)
        };
        let mut pools = self.stacks.iter().filter(|it| it.verdict == Verdict::Growing).map(pool_of);
        let first = pools.next()??;
        pools.all(|pool| pool.is_some_and(|pool| pool.name == first.name)).then_some(first)
    }
}
