//! A thread that a GPU call starts: counted as kept by that call, and charged to a row of its own.

use super::charge::Charge;
use super::rows;
use super::sites::{self, What};
use super::thread::Thread;
use crate::arch::Registers;
use crate::sys::aside;
use gputrack_core::handles::Actor;
use gputrack_core::report::{Kind, Resource};

/// What a new thread is handed.
#[derive(Clone, Copy)]
pub struct NewWorker {
    pub routine: usize,
    pub argument: usize,
    row: u16,
    charge: Charge,
}

impl NewWorker {
    /// None for a thread that is the application's own, started from a callback.
    pub fn announce(routine: usize, argument: usize, caller: Registers) -> Option<Box<Self>> {
        let context = Thread::existing()?.context_of(caller)?;
        if context.kind == Kind::Call
            && super::call::actor_inside(&context, routine) == Actor::Application
        {
            return None;
        }
        let row = aside(|| rows::for_threads_of(context.row))??;
        let charge = sites::charge(What::of(Resource::Thread), 1, caller)?;
        Some(Box::new(Self { routine, argument, row, charge }))
    }

    pub fn cancel(self) -> Option<()> {
        sites::refund(self.charge, 0);
        Some(())
    }

    /// On the new thread.
    pub fn adopt(self) -> Option<()> {
        let thread = Thread::current()?;
        thread.charge = Some(self.charge);
        thread.push(
            Kind::Thread,
            self.row,
            thread.stack.end.saturating_sub(1),
            Registers::default(),
            self.routine,
        );
        Some(())
    }
}
