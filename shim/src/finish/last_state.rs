//! What the threads had when the recording ended.

use crate::record::calls::threads;
use crate::record::ledger::Shard;
use gputrack_ledger::Tick;
use std::ops::Range;

#[derive(Default)]
pub struct LastState {
    /// Of the threads that vendors' libraries started.
    pub workers_stacks: Vec<Range<usize>>,
    /// Where each other thread that still runs has counted its calls.
    pub running: Vec<Shard>,
    /// Words that calls were given, inverted, and when.
    pub arguments: Vec<(usize, Tick)>,
}

impl LastState {
    pub fn close_recording() -> Self {
        let mut state = Self::default();
        threads::flush_and_close(|thread, is_own| {
            let (is_worker, shard) = (thread.own_allocation.is_some(), thread.counter.shard());
            state.workers_stacks.extend(is_worker.then(|| thread.stack.clone()));
            state.running.extend((!is_own && (is_worker || shard.is_taken())).then_some(shard));
            state.arguments.extend(thread.arguments.all());
        });
        state
    }
}
