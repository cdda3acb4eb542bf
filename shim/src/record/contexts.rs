//! What a thread is in the middle of, and whether some code is really inside that.
//!
//! Usually there is one call, on the thread's own stack, and the stack pointer tells. After an
//! exception or `longjmp`, and on a fiber's stack, the stack is unwound to find out.

use super::call_path::hash;
use super::thread::Thread;
use super::{host, ledger, lingering, unwind};
use crate::arch::Registers;
use crate::guard::local;
use crate::sys::{self, aside};
use gputrack_core::report::{Kind, Warning};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Beyond this many fibers suspended inside calls, the oldest is no longer charged.
const CAPACITY: usize = 64;

/// No call goes deeper than this on a fiber's stack.
const DEEPEST_FIBER: usize = 16 << 20;

/// All zero bytes is a valid one.
#[derive(Clone, Copy)]
pub struct Context {
    pub kind: Kind,
    pub row: u16,
    pub serial: u32,
    /// Its code runs with the stack pointer below `base`, and surely so from `floor` up.
    pub base: usize,
    pub floor: usize,
    pub caller: Registers,
    /// The function that was called, or the thread's start routine.
    pub target: usize,
}

/// The last is the one that the nursery belongs to.
#[repr(C)]
pub struct Contexts {
    count: usize,
    list: [Context; CAPACITY],
}

static SHARED_STACKS: AtomicBool = AtomicBool::new(false);

/// What unwinding said of a return address at a height below a call: a key, and the answer in bit 0.
static ANSWERS: [AtomicU64; 8192] = [const { AtomicU64::new(0) }; 8192];

/// A fiber's stack is an array on a thread's, so being on that proves nothing.
pub fn fibers_share_thread_stacks() {
    SHARED_STACKS.store(true, Relaxed);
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

    /// Whether there is just one, and the stack pointer is enough to place code inside it.
    #[inline(always)]
    pub fn is_plainly_inside(&self, sp: usize) -> bool {
        self.count == 1 && (self.list[0].floor..self.list[0].base).contains(&sp)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Context> {
        self.list[..self.count].iter()
    }

    /// From now on, each call has to be found on the stack.
    pub fn distrust(&mut self) {
        let calls = self.list[..self.count].iter_mut().filter(|context| context.kind == Kind::Call);
        calls.for_each(|context| context.floor = context.base);
    }
}

impl Thread {
    #[inline(always)]
    fn is_own_stack(&self, address: usize) -> bool {
        self.stack.contains(&address) && !SHARED_STACKS.load(Relaxed)
    }

    #[inline(always)]
    pub fn push(&mut self, kind: Kind, row: u16, base: usize, caller: Registers, target: usize) {
        if self.contexts.count > 0 {
            self.suspend();
        }
        let floor = match kind {
            Kind::Call if !self.is_own_stack(base) => base,
            _ if self.stack.contains(&base) => self.stack.start,
            _ => base.saturating_sub(DEEPEST_FIBER),
        };
        let serial = self.next_serial();
        self.contexts.list[self.contexts.count % CAPACITY] =
            Context { kind, row, serial, base, floor, caller, target };
        self.contexts.count += 1;
        local().charging.set(true);
    }

    /// Whether the thread is in no context, and these addresses are on its own stack.
    #[inline(always)]
    pub fn is_idle_at(&self, lowest: usize, highest: usize) -> bool {
        self.contexts.count == 0 && self.is_own_stack(lowest) && highest <= self.stack.end
    }

    /// [`Self::push`] for a call on an idle thread.
    #[inline(always)]
    pub fn push_first(&mut self, row: u16, base: usize, caller: Registers, target: usize) {
        let (serial, floor) = (self.next_serial(), self.stack.start);
        self.contexts.list[0] =
            Context { kind: Kind::Call, row, serial, base, floor, caller, target };
        self.contexts.count = 1;
        local().charging.set(true);
    }

    /// [`Self::pop`] for a thread's only call, if that leaves nothing to settle.
    #[inline(always)]
    pub fn pop_if_nothing_is_kept(&mut self, base: usize) -> bool {
        let done = self.contexts.count == 1
            && self.contexts.list[0].base == base
            && self.nursery.reset_if_empty();
        if done {
            self.contexts.count = 0;
            local().charging.set(false);
        }
        done
    }

    #[inline(never)]
    fn suspend(&mut self) {
        self.settle();
        if self.contexts.count == CAPACITY {
            let oldest = self.contexts.iter().position(|context| context.kind == Kind::Call);
            self.remove(oldest.unwrap_or(0));
        }
    }

    /// Charges what the current context has kept so far.
    #[inline(always)]
    pub fn settle(&mut self) {
        if !self.nursery.is_untouched() && !self.nursery.reset_if_empty() {
            host::settle(self);
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) {
        self.settle();
        self.contexts.count = self.contexts.count.saturating_sub(1);
        local().charging.set(self.contexts.count > 0);
    }

    fn remove(&mut self, index: usize) {
        self.resume(index);
        self.pop();
    }

    /// Makes a context the current one.
    fn resume(&mut self, index: usize) {
        if index + 1 < self.contexts.count {
            self.settle();
            self.contexts.list[index..self.contexts.count].rotate_left(1);
        }
    }

    /// Makes the context that `is_it` picks the current one, if there is one.
    #[inline(always)]
    pub fn return_to(&mut self, is_it: impl Fn(&Context) -> bool) -> Option<()> {
        if !is_it(self.contexts.last()?) {
            self.resume(self.contexts.iter().rposition(is_it)?);
        }
        Some(())
    }

    /// For a call that returns and has no context here. In a forked child that is as it should be.
    #[cold]
    pub fn lost_track_of(&self, base: usize) {
        if !self.is_own_stack(base) {
            let message = "a fiber changed threads inside a GPU call, or too many were suspended \
                           in calls; what those calls kept afterwards was not recorded";
            aside(|| ledger::note(Warning::INCOMPLETE, message));
        }
    }

    pub fn end_all(&mut self) {
        (0..self.contexts.count).for_each(|_| self.pop());
        lingering::expel(self, u64::MAX);
        self.nursery.reset_if_empty();
        self.nursery.reviewed_at = 0;
    }

    /// Makes the context that the code at `at` runs in the current one, if there is one.
    #[inline(always)]
    pub fn locate(&mut self, at: Registers) -> Option<()> {
        if self.contexts.is_plainly_inside(at.sp) {
            return Some(());
        }
        self.search(at.ip, at.sp, at.fp)
    }

    pub fn context_of(&mut self, at: Registers) -> Option<Context> {
        self.locate(at).map(|()| *self.contexts.current())
    }

    #[inline(never)]
    fn search(&mut self, ip: usize, sp: usize, fp: usize) -> Option<()> {
        let at = Registers { ip, sp, fp };
        // A forked child's thread is in none of its parent's calls.
        local().charging.set(self.contexts.count > 0);
        for index in (0..self.contexts.count).rev() {
            let context = self.contexts.list[index];
            if context.kind != Kind::Call {
                continue;
            }
            if self.is_inside(at, &context) {
                // The jump or exception stayed inside the call.
                if self.is_own_stack(context.base) {
                    self.contexts.list[index].floor = self.stack.start;
                }
                self.resume(index);
                return Some(());
            }
            // A handler's stack can be an array on the thread's.
            if self.is_own_stack(context.base)
                && self.is_own_stack(at.sp)
                && !sys::is_on_signal_stack()
            {
                self.remove(index);
            }
        }
        let around = |context: &Context| {
            context.kind != Kind::Call && (context.floor..context.base).contains(&at.sp)
        };
        self.return_to(around)
    }

    fn is_inside(&self, at: Registers, context: &Context) -> bool {
        if (context.floor..context.base).contains(&at.sp) {
            return true;
        }
        let Some(height @ 1..DEEPEST_FIBER) = context.base.checked_sub(at.sp) else { return false };
        let key = hash((at.ip, height, context.target)) & !1;
        let answer = &ANSWERS[(key >> 1) as usize % ANSWERS.len()];
        // On the thread's own stack, the same code at the same height may have been inside before a jump.
        if answer.load(Relaxed) & !1 != key || self.is_own_stack(context.base) {
            let inside = aside(|| unwind::is_inside(at, context, &self.reader())).unwrap_or(false);
            answer.store(key | u64::from(inside), Relaxed);
            return inside;
        }
        answer.load(Relaxed) == key | 1
    }

    /// Whether the thread is inside a GPU call, as far as is known without looking at its stack.
    pub fn is_in_call(&self) -> bool {
        self.contexts.iter().any(|context| context.kind == Kind::Call)
    }
}
