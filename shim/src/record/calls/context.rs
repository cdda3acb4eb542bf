//! What a thread is in the middle of: a GPU call, a library's loading, or a worker's routine.

use crate::arch::Registers;
use gputrack_ledger::{RegionId, SourceId};
use gputrack_report::Kind;

/// Beyond this many fibers suspended inside calls, the oldest is no longer followed.
pub const CAPACITY: usize = 64;

/// All zero bytes is a valid one.
#[derive(Clone, Copy)]
pub struct Context {
    pub kind: Kind,
    pub source: SourceId,
    pub serial: u32,
    /// The regions that it began in.
    pub region: RegionId,
    /// Its code runs with the stack pointer below `base`, and surely so from `lowest_sp` up.
    pub base: usize,
    pub lowest_sp: usize,
    pub caller: Registers,
    /// The function that was called, or the thread's start routine.
    pub target: usize,
}

/// The last is the one that the nursery belongs to.
#[repr(C)]
pub struct Contexts {
    pub count: usize,
    pub list: [Context; CAPACITY],
}

impl Contexts {
    #[inline(always)]
    pub fn last(&self) -> Option<&Context> {
        self.list.get(self.count.wrapping_sub(1))
    }

    /// The last, for a caller who knows that there is one.
    #[inline(always)]
    pub fn current(&self) -> &Context {
        &self.list[self.count.wrapping_sub(1) % CAPACITY]
    }

    /// The only one, if the stack pointer is enough to place code inside it.
    #[inline(always)]
    pub fn only(&self, sp: usize) -> Option<&Context> {
        Some(&self.list[0]).filter(|it| self.count == 1 && (it.lowest_sp..it.base).contains(&sp))
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Context> {
        self.list[..self.count].iter()
    }

    /// From now on, each call has to be found on the stack.
    pub fn distrust(&mut self) {
        let calls = self.list[..self.count].iter_mut().filter(|context| context.kind == Kind::Call);
        calls.for_each(|context| context.lowest_sp = context.base);
    }
}
