//! What the shim keeps for a thread, and whether some code is really inside one of its contexts.
//!
//! Usually there is one call, on the thread's own stack, and the stack pointer tells. After an
//! exception or `longjmp`, and on a fiber's stack, the stack is unwound to find out.

use super::arguments::SampledArguments;
use super::context::{CAPACITY, Context, Contexts};
use super::unheard_jumps;
use crate::arch::{Registers, code_address};
use crate::bind::{self, modules};
use crate::record::heap::nursery::{MAX_OWNERS, Nursery};
use crate::record::heap::survivors;
use crate::record::ledger;
use crate::record::ledger::CallCounter;
use crate::record::pools::runs::{RecentSites, Visit};
use crate::record::sites::allocation::Allocation;
use crate::record::sites::call_path::{Path, hash};
use crate::record::sites::{Deallocator, SourceWriter, What};
use crate::sys::pages::Reader;
use crate::sys::{local, on_side_stack, signals, status};
use crate::{regions, unwind};
use gputrack_apis::handles::ThreadScope;
use gputrack_apis::pools::POOLS;
use gputrack_ledger::{RegionId, SourceId};
use gputrack_report::{Kind, Warning};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// No call goes deeper than this on a fiber's stack.
const DEEPEST_FIBER: usize = 16 << 20;

/// All zero bytes is a valid one, with no `nursery.owner` yet.
#[repr(C)]
pub struct Thread {
    /// A copy, which is at hand when the thread allocates.
    pub are_frees_seen: bool,
    serial: u32,
    /// Empty where it is not known.
    pub stack: Range<usize>,
    pub counter: CallCounter,
    /// Library loads under way that began inside a GPU call, and so are that call's.
    pub loads_in_call: u32,
    /// The count of this thread's calls at which to add up those of all threads again.
    pub next_sum: u64,
    pub memory: Reader,
    pub scope: ThreadScope,
    pub visits: [Visit; POOLS.len()],
    /// For a worker, its own entry in the ledger.
    pub own_allocation: Option<Allocation>,
    pub contexts: Contexts,

    pub nursery: Nursery,
    pub arguments: SampledArguments,
    pub recent_sites: RecentSites,
    pub recent_lines: crate::python::RecentLines,
    pub recent_walks: unwind::RecentWalks,
}

static SHARED_STACKS: AtomicBool = AtomicBool::new(false);

/// What unwinding said of a return address at a height below a call: a key, and the answer in bit 0.
static ANSWERS: [AtomicU64; 8192] = [const { AtomicU64::new(0) }; 8192];

/// A fiber's stack is an array on a thread's, so being on that proves nothing.
pub fn fibers_share_thread_stacks() {
    SHARED_STACKS.store(true, Relaxed);
    status::bar_fast_path();
}

impl Thread {
    /// Readies a record for the thread that now has it. `number` is for one that is new.
    ///
    /// # Safety
    /// `stack` must be this thread's own, or empty.
    pub(crate) unsafe fn begin(&mut self, number: u16, stack: Range<usize>) {
        if self.nursery.owner == 0 {
            self.nursery.owner = number;
        }
        (self.scope, self.visits, self.loads_in_call, self.next_sum) = Default::default();
        self.are_frees_seen = bind::are_frees_seen();
        self.counter.resume();
        local().fast_path.lowest_sp.set(stack.start);
        // Only the top of the stack is sure to be there: the main thread's grows as it is used.
        let top = stack.start.max(stack.end.saturating_sub(128 << 10))..stack.end;
        // SAFETY: the caller's promise, and the reader is replaced when another thread gets the record.
        self.memory = unsafe { Reader::trusting(top) };
        self.stack = stack;
    }

    /// A number that no other recent call, of any thread, has.
    #[inline(always)]
    pub fn next_serial(&mut self) -> u32 {
        self.serial = self.serial.wrapping_add(MAX_OWNERS as u32);
        self.serial | u32::from(self.nursery.owner)
    }

    /// Records an allocation for the context that the code at `caller` runs in, if there is one.
    pub fn record(&mut self, what: What, size: u64, caller: Registers) -> Option<Allocation> {
        let context = self.context_of(caller)?;
        let mut path = Path::trace(&self.memory, &context, caller);
        SourceWriter::open(&context)?.record(what, size, &mut path)
    }

    #[inline(always)]
    fn is_own_stack(&self, address: usize) -> bool {
        self.stack.contains(&address) && !SHARED_STACKS.load(Relaxed)
    }

    #[inline(always)]
    pub fn push(
        &mut self,
        kind: Kind,
        source: SourceId,
        base: usize,
        caller: Registers,
        target: usize,
    ) {
        if self.contexts.count > 0 {
            self.suspend();
        }
        let lowest_sp = match kind {
            Kind::Call if !self.is_own_stack(base) || unheard_jumps::have_left(target) => base,
            _ if self.stack.contains(&base) => self.stack.start,
            _ => base.saturating_sub(DEEPEST_FIBER),
        };
        let (serial, region) = (self.next_serial(), regions::current(caller.ip));
        self.contexts.list[self.contexts.count % CAPACITY] =
            Context { kind, source, serial, region, base, lowest_sp, caller, target };
        self.contexts.count += 1;
        let is_alone = self.contexts.count == 1 && kind == Kind::Call && lowest_sp != base;
        local().fast_path.base.set(if is_alone { base } else { 0 });
        local().in_context.set(true);
    }

    /// Whether the thread is in no context, and these addresses are on its own stack.
    #[inline(always)]
    pub fn is_idle_at(&self, lowest: usize, highest: usize) -> bool {
        self.contexts.count == 0 && self.is_own_stack(lowest) && highest <= self.stack.end
    }

    /// [`Self::push`] for a call on an idle thread.
    #[inline(always)]
    pub fn push_first(
        &mut self,
        source: SourceId,
        region: RegionId,
        base: usize,
        caller: Registers,
        target: usize,
    ) {
        let (serial, lowest_sp) = (self.next_serial(), self.stack.start);
        self.contexts.list[0] =
            Context { kind: Kind::Call, source, serial, region, base, lowest_sp, caller, target };
        self.contexts.count = 1;
        local().fast_path.base.set(base);
        local().in_context.set(true);
    }

    /// From now on, each call has to be found on the stack.
    pub fn distrust(&mut self) {
        local().fast_path.base.set(0);
        self.contexts.distrust();
    }

    /// Whether the thread is in just one context, which is the call with this frame. It can say no
    /// after a jump.
    #[inline(always)]
    pub fn is_only_call(&self, base: usize) -> bool {
        self.contexts.count == 1 && local().fast_path.base.get() == base
    }

    #[inline(never)]
    fn suspend(&mut self) {
        self.record_survivors();
        if self.contexts.count == CAPACITY {
            let oldest = self.contexts.iter().position(|context| context.kind == Kind::Call);
            self.remove(oldest.unwrap_or(0));
        }
    }

    /// Records what the current context has kept so far.
    #[inline(always)]
    pub fn record_survivors(&mut self) {
        if !self.nursery.is_untouched() && !self.nursery.reset_if_empty() {
            survivors::promote_all(&mut self.nursery, self.contexts.current());
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) {
        self.record_survivors();
        self.contexts.count = self.contexts.count.saturating_sub(1);
        local().fast_path.base.set(0);
        local().in_context.set(self.contexts.count > 0);
    }

    fn remove(&mut self, index: usize) {
        self.resume(index);
        self.pop();
    }

    /// Makes a context the current one.
    fn resume(&mut self, index: usize) {
        if index + 1 < self.contexts.count {
            self.record_survivors();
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
            on_side_stack(|| ledger::note(Warning::INCOMPLETE, message));
        }
    }

    pub(crate) fn end(&mut self) {
        if let Some(allocation) = self.own_allocation.take() {
            crate::record::system::unjoined::ended(
                allocation,
                Deallocator::new(self.contexts.last(), 0),
            );
        }
        (0..self.contexts.count).for_each(|_| self.pop());

        self.counter.release();
    }

    /// Makes the context that the code at `at` runs in the current one, if there is one.
    #[inline(always)]
    pub fn locate(&mut self, at: Registers) -> Option<()> {
        self.notice_jump();
        if self.contexts.only(at.sp).is_some() {
            return Some(());
        }
        self.search(at.ip, at.sp, at.fp)
    }

    /// Ends the current call if other code has written over its return address.
    #[inline(always)]
    pub fn notice_jump(&mut self) {
        if let Some(&Context { kind: Kind::Call, base, lowest_sp, caller, .. }) = self.contexts.last()
            && lowest_sp != base
            && self.is_own_stack(base)
            // SAFETY: the thread's stack has reached that far, and stays mapped.
            && code_address(unsafe { (base as *const usize).add(1).read_volatile() }) != caller.ip
        {
            self.abandon(self.contexts.count - 1);
        }
    }

    /// For a call that was left unannounced. Nothing says which of its blocks came after the jump.
    #[cold]
    fn abandon(&mut self, index: usize) {
        self.resume(index);
        unheard_jumps::note(self.contexts.current().target);
        let mut places = self.nursery.places();
        while let Some(place) = self.nursery.next_filled(&mut places) {
            let (block, ticket, _) = self.nursery.at(place);
            survivors::YOUNG_BLOCKS.cancel(block, ticket);
            self.nursery.vacate(place);
        }
        self.pop();
    }

    pub fn context_of(&mut self, at: Registers) -> Option<Context> {
        self.locate(at).map(|()| *self.contexts.current())
    }

    #[inline(never)]
    fn search(&mut self, ip: usize, sp: usize, fp: usize) -> Option<()> {
        let at = Registers { ip, sp, fp };
        for index in (0..self.contexts.count).rev() {
            let context = self.contexts.list[index];
            if context.kind != Kind::Call {
                continue;
            }
            if self.is_inside(at, &context) {
                // The jump or exception stayed inside the call.
                if self.is_own_stack(context.base) && !unheard_jumps::have_left(context.target) {
                    self.contexts.list[index].lowest_sp = self.stack.start;
                }
                self.resume(index);
                return Some(());
            }
            // A handler's stack can be an array on the thread's.
            if self.is_own_stack(context.base)
                && self.is_own_stack(at.sp)
                && !signals::is_on_signal_stack()
            {
                match context.lowest_sp == context.base {
                    true => self.remove(index),
                    false => self.abandon(index),
                }
            }
        }
        let around = |context: &Context| {
            context.kind != Kind::Call && (context.lowest_sp..context.base).contains(&at.sp)
        };
        self.return_to(around)
    }

    fn is_inside(&self, at: Registers, context: &Context) -> bool {
        if (context.lowest_sp..context.base).contains(&at.sp) {
            return true;
        }
        let Some(height @ 1..DEEPEST_FIBER) = context.base.checked_sub(at.sp) else { return false };
        let key = hash((at.ip, height, context.target, modules::unloads())) & !1;
        let answer = &ANSWERS[(key >> 1) as usize % ANSWERS.len()];
        // On the thread's own stack, the same code at the same height may have been inside before a jump.
        if answer.load(Relaxed) & !1 != key || self.is_own_stack(context.base) {
            let inside =
                on_side_stack(|| unwind::is_inside(at, context.base, &self.memory.afresh()))
                    .unwrap_or(false);
            answer.store(key | u64::from(inside), Relaxed);
            return inside;
        }
        answer.load(Relaxed) == key | 1
    }
}
