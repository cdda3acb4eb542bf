//! The start and end of a GPU call. The trampoline calls these.

use super::charge::Charge;
use super::contexts::Context;
use super::thread::Thread;
use super::{handles, rows, totals};
use crate::arch::Frame;
use crate::bind::bindings::Binding;
use crate::bind::modules::{self, Loaded};
use crate::bind::{self, lookups};
use crate::guard::{self, local, shielded};
use crate::sys::{aside, pages};
use gputrack_core::handles::{Actor, Pending};
use gputrack_core::report::Kind;
use std::mem::MaybeUninit;

/// What `enter` leaves in the frame for `leave`.
#[derive(Clone, Copy)]
pub struct InFlight {
    pub outermost: bool,
    pub actor: Option<Actor>,
    /// How many bytes of stack arguments are there to be read.
    pub stack_bytes: usize,
    /// For an answer that the caller did not ask for, but the handle table needs.
    pub spare_word: u64,
    /// Filled in when `actor` is.
    pub pending: MaybeUninit<Pending<Charge>>,
}

impl InFlight {
    #[inline(always)]
    fn new(outermost: bool, stack_bytes: usize) -> Self {
        Self { outermost, actor: None, stack_bytes, spare_word: 0, pending: MaybeUninit::uninit() }
    }
}

const JUST_JUMP: isize = -1;
const CONTINUE_UNWIND: i32 = 8;

/// How many bytes of stack arguments to pass on; negative where `leave` is not needed.
pub extern "C" fn enter(frame: &mut Frame) -> isize {
    begin_plainly(frame).unwrap_or_else(|| enter_in_general(frame))
}

/// Most calls are on the thread's own stack, are not the first of their kind, and have
/// nothing to do with handles. Nothing here can panic, so it needs no more shield than the flag.
#[inline(always)]
fn begin_plainly(frame: &mut Frame) -> Option<isize> {
    let (local, binding) = (local(), Binding::of(frame.hook()));
    let thread = Thread::existing().filter(|_| !local.busy.get() && guard::is_recording())?;
    let (stack_bytes, base, arguments) =
        (binding.plain_stack_bytes()?, frame.base(), frame.caller().sp);
    if thread.contexts.is_plainly_inside(arguments) && thread.contexts.current().kind == Kind::Call
    {
        return Some(JUST_JUMP);
    }
    let row = rows::known(binding)?;
    if !thread.is_idle_at(base, arguments + stack_bytes)
        || thread.counter.total() >= thread.next_sample
    {
        return None;
    }
    guard::flagged(|| {
        thread.counter.count_known(row);
        thread.push_first(row, base, frame.caller(), binding.hook.next());
    });
    frame.stash(InFlight::new(true, stack_bytes));
    Some(stack_bytes as isize)
}

#[inline(never)]
extern "C" fn enter_in_general(frame: &mut Frame) -> isize {
    if local().busy.get() {
        guard::miss_a_call();
        return JUST_JUMP;
    }
    shielded(|| begin(frame)).map_or(JUST_JUMP, |bytes| bytes as isize)
}

#[inline(always)]
fn begin(frame: &mut Frame) -> Option<usize> {
    let binding = Binding::of(frame.hook());
    let (thread, plan) = (Thread::current()?, binding.plan()?);
    let outermost = !local().charging.get() || !is_nested(thread, frame);
    if outermost {
        let row = rows::of(binding)?;
        if thread.counter.count(row)? >= thread.next_sample {
            totals::sample(thread);
        }
        thread.push(Kind::Call, row, frame.base(), frame.caller(), binding.hook.next());
    } else if plan.rule.is_none() && !plan.hands_out_functions {
        return None;
    }
    let stack_bytes = readable_arguments(thread, frame.caller().sp, plan.stack_bytes);
    frame.stash(InFlight::new(outermost, stack_bytes));
    if let Some(rule) = plan.rule {
        handles::before(rule, thread, frame);
    }
    Some(stack_bytes)
}

/// A worker's calls are part of its row, unless they come from the application's callback.
#[inline(never)]
fn is_nested(thread: &mut Thread, frame: &Frame) -> bool {
    let caller = frame.caller();
    thread.locate(caller).is_some_and(|()| match thread.contexts.current().kind {
        Kind::Call => true,
        Kind::Load => false,
        Kind::Thread => is_vendors(caller.ip, thread.contexts.current().target),
    })
}

/// Whether `code` is in a vendor's library, or in the library that has `sibling`.
pub fn is_vendors(code: usize, sibling: usize) -> bool {
    let in_program = bind::landmarks()
        .is_some_and(|known| known.program.contains(&code) && !known.program.contains(&sibling));
    !in_program
        && modules::with(|modules| {
            modules
                .at(code)
                .filter(|module| {
                    module.span.contains(&sibling)
                        || module.file.is_some_and(|file| file.is_vendors())
                })
                .map(drop)
        })
        .is_some()
}

/// Inside a call, only the program and the module that made the call are surely the application.
pub fn actor_inside(context: &Context, code: usize) -> Actor {
    let is_application = || {
        let program = &bind::landmarks()?.program;
        if program.contains(&code) || program.contains(&context.caller.ip) {
            return Some(program.contains(&code) && !program.contains(&context.target));
        }
        modules::with(|modules| {
            let Loaded { span, file, .. } = modules.at(code)?;
            Some(
                span.contains(&context.caller.ip)
                    && !span.contains(&context.target)
                    && !(*file)?.is_vendors(),
            )
        })
    };
    if context.kind == Kind::Call && is_application() == Some(true) {
        Actor::Application
    } else {
        Actor::Library
    }
}

/// A call at the very top of a fiber's stack has fewer words above it than are copied.
#[inline(always)]
fn readable_arguments(thread: &Thread, start: usize, wanted: usize) -> usize {
    let page_end = (start | (pages::SMALL_PAGE - 1)) + 1;
    let on_own_stack = thread.stack.start <= start && start + wanted <= thread.stack.end;
    let on_this_page = if start.is_multiple_of(pages::SMALL_PAGE) { 0 } else { page_end - start };
    if on_own_stack || wanted <= on_this_page || pages::is_readable(start + on_this_page) {
        wanted
    } else {
        on_this_page & !15
    }
}

pub extern "C" fn leave(frame: &mut Frame) {
    let is_plain = Binding::of(frame.hook()).plain_stack_bytes().is_some() && !local().busy.get();
    let ended =
        |thread: &mut Thread| guard::flagged(|| thread.pop_if_nothing_is_kept(frame.base()));
    if !(is_plain && Thread::existing().is_some_and(ended)) {
        leave_in_general(frame);
    }
}

#[inline(never)]
extern "C" fn leave_in_general(frame: &mut Frame) {
    shielded(|| {
        let (thread, base) = (Thread::current()?, frame.base());
        // SAFETY: `enter` stashed it, or the trampoline would not have come here.
        let InFlight { outermost, actor, .. } = *unsafe { frame.stashed::<InFlight>() };
        // The call is unknown to a forked child, and to the thread that a fiber has moved to.
        let is_current = outermost
            && thread
                .return_to(|context| context.base == base && context.kind == Kind::Call)
                .is_some();
        if outermost && !is_current {
            thread.lost_track_of(base);
        }
        let binding = Binding::of(frame.hook());
        let plan = binding.plan()?;
        if let Some(rule) = plan.rule.filter(|_| actor.is_some() && is_current == outermost) {
            handles::after(rule, thread, frame);
        }
        if plan.hands_out_functions {
            aside(|| lookups::wrap_answer(binding, frame));
        }
        is_current.then(|| thread.pop())
    });
}

/// The thread is about to jump or unwind, perhaps out of its calls.
pub fn may_be_abandoned() {
    if local().charging.get() {
        shielded(|| Thread::existing().map(|thread| thread.contexts.distrust()));
    }
}

/// Hears of an exception or a cancellation on its way through the trampoline, and lets it pass.
/// It leaves the unwinder's context alone, which may be from any copy of any unwinder.
pub extern "C" fn personality() -> i32 {
    may_be_abandoned();
    CONTINUE_UNWIND
}
