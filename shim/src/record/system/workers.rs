//! A thread that a GPU call starts: it counts as kept by that call, and has a source of its own.

use super::unjoined;
use crate::arch::Registers;
use crate::record::calls::{callers, threads};
use crate::record::sites::What;
use crate::record::sites::allocation::Allocation;
use crate::record::sources;
use crate::sys::fork::UntilFork;
use crate::sys::on_side_stack;
use gputrack_apis::handles::Actor;
use gputrack_ledger::SourceId;
use gputrack_report::{Kind, Resource};

/// What a new thread is handed.
#[derive(Clone, Copy)]
pub struct NewWorker {
    pub routine: usize,
    pub argument: usize,
    /// The source for its work, and the allocation for the thread itself.
    recorded: UntilFork<(SourceId, Allocation)>,
}

impl NewWorker {
    /// None for a thread that is the application's own, started from a callback.
    pub fn announce(routine: usize, argument: usize, caller: Registers) -> Option<Box<Self>> {
        threads::with(|thread| {
            let context = thread.context_of(caller)?;
            if callers::actor_inside(&context, routine) == Actor::Application {
                return None;
            }
            let source = on_side_stack(|| sources::for_threads_of(context.source))??;
            let allocation = thread.record(What::of(Resource::Thread), 1, caller)?;
            unjoined::expect_workers();
            Some(Box::new(Self {
                routine,
                argument,
                recorded: UntilFork::new((source, allocation)),
            }))
        })
    }

    pub fn cancel(self) -> Option<()> {
        self.recorded.get().map(|(_, allocation)| threads::deallocator(0).free(allocation))
    }

    /// On the new thread.
    pub fn adopt(self) -> Option<()> {
        let (source, allocation) = self.recorded.get()?;
        threads::with_or_new(|thread| {
            let base = thread.stack.end.saturating_sub(1);
            thread.own_allocation = Some(allocation);
            thread.push(Kind::Thread, source, base, Registers::default(), self.routine);
            Some(())
        })
    }
}

/// Any thread has been joined or detached, by the code at `caller`.
pub fn reaped(id: usize, caller: usize) -> Option<()> {
    unjoined::take(id).map(|allocation| threads::deallocator(caller).free(allocation))
}
