//! Tells call paths apart for the price of a lookup, and takes a whole stack only when one is wanted.
//!
//! A path is known by its source, the allocator's two nearest callers, and how far below the GPU call
//! the stack stands. The second caller separates the users of `operator new` and other wrappers.
//! What the application asks for is also known by its outer frames, since many callers share a helper.

use crate::arch::Registers;
use crate::python;
use crate::record::calls::context::Context;
use crate::record::ledger;
use crate::sys::pages::Reader;
use crate::sys::{PerProcess, local_address, on_side_stack};
use crate::unwind::{self, RecentWalks, Stack, known_second_caller, second_caller};
use gputrack_apis::handles::HandleType;
use gputrack_ledger::SourceId;
use gputrack_report::{Kind, Resource};
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// All zero bytes is the default.
#[derive(Default)]
pub struct Path {
    pub key: u64,
    /// A hash of the outer frames, or 0 where those don't count.
    pub outer: u32,
    pub callers: [usize; 2],
    pub stack: Option<Box<Stack>>,
    /// Whether the key is a line's, with no address in it.
    pub is_by_line: bool,
}

/// Where the application asks for something.
#[derive(Clone, Copy, Default, Hash)]
pub struct Caller {
    /// A hash of the user's Python line.
    pub line: Option<u64>,
    /// As in a [`Path`].
    pub outer: u32,
}

impl Caller {
    /// The caller of a GPU call that hands out an object of this type, or memory.
    #[inline(always)]
    pub fn of_call(
        made: Option<&HandleType>,
        memory: &Reader,
        context: &Context,
        walks: &mut RecentWalks,
    ) -> Self {
        // Frameworks make several of these for each operation, in less time than a line takes to find.
        let is_cheap = || made.is_some_and(|of| matches!(of.name, "event" | "descriptor"));
        if python::is_loaded() && is_cheap() {
            Self::default()
        } else {
            Self::at(context.caller, memory, Some(walks))
        }
    }

    #[inline(always)]
    fn at(code: Registers, memory: &Reader, walks: Option<&mut RecentWalks>) -> Self {
        match (python::own_line(code.ip, memory), walks) {
            (Some(line), _) => Self { line: Some(line.hash), outer: line.path },
            (None, Some(walks)) => Self { line: None, outer: walks.hash_of_callers(code, memory) },
            (None, None) => Self { line: None, outer: unwind::hash_of_callers(code, memory) },
        }
    }
}

/// What the sites have learnt of their paths, for the hooks to read without a lock.
#[derive(bytemuck::Zeroable)]
pub struct Hints {
    /// The paths whose stack is wanted: a key, with the tries that are left in its low byte.
    wanted: [AtomicU64; CELLS],
    /// A bit for each of those that may have a try left. Every allocation in a call asks.
    any_tries: [AtomicU64; CELLS / 64],
}

const CELLS: usize = 4096;
/// Many of a path's blocks may die before one stays.
const TRIES: u64 = 32;

pub static HINTS: PerProcess<Hints> = PerProcess::new();
pub static ALL_STACKS: AtomicBool = AtomicBool::new(false);

#[inline(always)]
fn cell_of(key: u64) -> usize {
    (key >> 8) as usize % CELLS
}

impl Hints {
    pub fn want_stack(&self, key: u64, wanted: bool) {
        self.wanted[cell_of(key)].store(if wanted { key & !0xff | TRIES } else { 0 }, SeqCst);
        self.note_tries(cell_of(key));
    }

    /// Of threads that race here, the last to change the bit has seen the cell since.
    #[cold]
    fn note_tries(&self, cell: usize) {
        let (word, bit) = (&self.any_tries[cell / 64], 1 << (cell % 64));
        word.fetch_and(!bit, SeqCst);
        if self.wanted[cell].load(SeqCst) & 0xff != 0 {
            word.fetch_or(bit, SeqCst);
        }
    }

    /// The cell, if it is this key's and has a try left.
    #[inline(always)]
    fn tries_left(&self, key: u64) -> Option<u64> {
        let cell = cell_of(key);
        (self.any_tries[cell / 64].load(Relaxed) >> (cell % 64) & 1 != 0)
            .then(|| self.wanted[cell].load(Relaxed))
            .filter(|cell| (1..=TRIES).contains(&(cell ^ (key & !0xff))))
    }

    #[inline(always)]
    fn use_a_try(&self, key: u64) -> bool {
        self.tries_left(key).is_some_and(|cell| {
            let used = self.wanted[cell_of(key)].compare_exchange(cell, cell - 1, SeqCst, Relaxed);
            used.map(|_| self.note_tries(cell_of(key))).is_ok()
        })
    }
}

/// The two parts can be taken apart again, for when the addresses change.
#[inline(always)]
fn key_of(addresses: [usize; 2], rest: impl std::hash::Hash) -> u64 {
    hash((addresses[0], addresses[1])) ^ hash(rest)
}

/// A path's key and callers.
#[inline(always)]
pub fn identify(context: &Context, caller: Registers) -> (u64, [usize; 2]) {
    identify_by(context, caller, second_caller(caller, context.base))
}

/// The same, unless the caller's frame has yet to be looked up.
#[inline(always)]
pub fn identify_if_known(context: &Context, caller: Registers) -> Option<(u64, [usize; 2])> {
    Some(identify_by(context, caller, known_second_caller(caller, context.base)?))
}

#[inline(always)]
fn identify_by(context: &Context, caller: Registers, second: usize) -> (u64, [usize; 2]) {
    let height = context.base.wrapping_sub(caller.sp);
    (key_of([caller.ip, second], height << 16 | context.source.index()), [caller.ip, second])
}

#[inline(always)]
fn whole_key(key: u64, outer: u32) -> u64 {
    if outer == 0 { key } else { hash((key, outer)) }
}

#[inline(always)]
fn wants_stack(key: u64, outer: u32) -> bool {
    HINTS.use_a_try(key) || (outer != 0 && HINTS.use_a_try(whole_key(key, outer)))
}

#[inline(always)]
pub fn may_want_stack(key: u64) -> bool {
    ALL_STACKS.load(Relaxed) || HINTS.tries_left(key).is_some()
}

impl Path {
    #[inline(always)]
    pub fn trace(memory: &Reader, context: &Context, caller: Registers) -> Self {
        let (key, callers) = identify(context, caller);
        Self::with_key(key, 0, callers, memory, context, caller)
    }

    #[cold]
    pub fn drop_stack(&mut self) {
        self.stack = None;
    }

    /// The key with the outer frames. A stack that is wanted of `key` alone is any caller's.
    #[inline(always)]
    pub fn whole_key(&self) -> u64 {
        whole_key(self.key, self.outer)
    }

    /// The path of what the GPU call itself hands out. It is the application's call site that matters,
    /// and in Python the user's line.
    /// A buffer's handle and its memory have a path each, or one would take the other's stack.
    #[inline(always)]
    pub fn of_call(
        memory: &Reader,
        context: &Context,
        resource: Resource,
        Caller { line, outer }: Caller,
    ) -> Self {
        Self::with_key(
            key_of([context.caller.ip, 0], (context.source, resource, line)),
            outer,
            [0; 2],
            memory,
            context,
            context.caller,
        )
    }

    #[inline(always)]
    fn with_key(
        key: u64,
        outer: u32,
        callers: [usize; 2],
        memory: &Reader,
        context: &Context,
        from: Registers,
    ) -> Self {
        let (mut key, mut stack) = (key, None);
        if ALL_STACKS.load(Relaxed) || wants_stack(key, outer) {
            (key, stack) = take_stack(key, memory, context, from);
        }
        Self { key, outer, callers, stack, is_by_line: false }
    }

    /// The path of a block that is in no GPU call. In Python it is the Python frames alone, since the
    /// few samples of one line say little when they are spread over its native paths.
    pub fn outside_calls(source: SourceId, resource: Resource, caller: Registers) -> Self {
        let callers = [caller.ip, unwind::second_caller_on_any_stack(caller)];
        let Caller { line, outer } = Caller::at(caller, &Reader::default(), None);
        let key = match line {
            None => key_of(callers, (source, resource, stack_height(caller.sp))),
            // An arena of Python's own is told by who maps it.
            Some(line) if resource == Resource::Mapped => hash((source, line, caller.ip)),
            Some(line) => hash((source, line)),
        };
        Self { callers, is_by_line: line.is_some(), ..Self::from_here(key, outer, caller) }
    }

    /// A path that the code at `caller` is on, outside GPU calls, and whose key has no address in it.
    #[unsafe(link_section = ".text.hot")]
    pub fn from_here(key: u64, outer: u32, caller: Registers) -> Self {
        let stack = wants_stack(key, outer).then(|| stack_outside_calls(caller)).flatten();
        Self { key, outer, callers: [caller.ip, 0], stack, is_by_line: true }
    }
}

/// When all stacks are taken, each is a path of its own.
#[cold]
fn take_stack(
    key: u64,
    memory: &Reader,
    context: &Context,
    from: Registers,
) -> (u64, Option<Box<Stack>>) {
    let stack = stack_of_call(memory, context, from);
    let all = stack.as_ref().filter(|_| ALL_STACKS.load(Relaxed));
    (all.map_or(key, |stack| hash((key, stack.inner()))), stack)
}

#[cold]
pub fn stack_of_call(memory: &Reader, context: &Context, from: Registers) -> Option<Box<Stack>> {
    let call = (context.kind == Kind::Call).then_some(context.caller);
    on_side_stack(|| whole_stack(&memory.afresh(), from, context.base, call))?
}

#[cold]
pub fn stack_outside_calls(caller: Registers) -> Option<Box<Stack>> {
    on_side_stack(|| whole_stack(&Reader::default(), caller, 0, Some(caller)))?
}

fn whole_stack(
    memory: &Reader,
    from: Registers,
    base: usize,
    call: Option<Registers>,
) -> Option<Box<Stack>> {
    let mut stack = unwind::capture(from, base, call, memory)?;
    stack.frames.extend(ledger::python_frames(python::stack(from.ip, memory)));
    Some(stack)
}

/// How far below its top a thread's stack stands. None on a fiber's.
fn stack_height(sp: usize) -> Option<usize> {
    const DEEPEST: usize = 1 << 20;
    // SAFETY: it only reads the auxiliary vector.
    let on_first_stack = unsafe { libc::getauxval(libc::AT_RANDOM) } as usize;
    // The other threads have their own variables above their stacks.
    let tops = [local_address(), on_first_stack];
    tops.map(|top| top.wrapping_sub(sp)).into_iter().find(|&height| height < DEEPEST)
}

#[inline(always)]
pub fn hash(value: impl std::hash::Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}
