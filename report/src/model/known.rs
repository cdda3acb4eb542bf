//! Recognises known pools and caches in a finding's stacks.

use super::{Finding, FrameRole, Stack, Verdict};
use gputrack_apis::caches::Cache;
use gputrack_apis::pools::KnownPool;

fn files(stack: &Stack, role: FrameRole) -> impl Iterator<Item = &str> {
    let frames = stack.frames.iter().filter(move |frame| frame.role == role);
    frames.filter_map(|frame| frame.module.as_deref())
}

impl Finding {
    /// The pool that asked for all of its growth.
    pub fn pool(&self) -> Option<&'static KnownPool> {
        let pool_of = |stack: &Stack| {
            let above = stack.frames.iter().filter(|frame| frame.role == FrameRole::User);
            let functions: Vec<&str> = above.filter_map(|it| it.function.as_deref()).collect();
            KnownPool::behind(&self.key.api, files(stack, FrameRole::User), &functions)
        };
        let mut pools = self.stacks.iter().filter(|it| it.verdict == Verdict::Growing).map(pool_of);
        let first = pools.next()??;
        pools.all(|pool| pool.is_some_and(|pool| pool.name == first.name)).then_some(first)
    }

    pub fn cache(&self) -> Option<&'static Cache> {
        self.stacks.iter().find_map(|stack| {
            let below: Vec<&str> = files(stack, FrameRole::Vendor).collect();
            Cache::find(
                &self.key.api,
                self.key.resource,
                files(stack, FrameRole::User).next(),
                &below,
            )
        })
    }
}
