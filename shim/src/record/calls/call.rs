//! The start and end of a GPU call. The trampoline calls these, where its fast path will not do.

use super::arguments;
use super::callers::is_vendors;
use super::context::Context;
use super::in_flight::{CallFrame, InFlight};
use super::thread::Thread;
use super::{threads, unheard_jumps};
use crate::arch::Frame;
use crate::bind::bindings::{Binding, Plan};
use crate::bind::lookups;
use crate::record::{handles, outside, sources, standby, timeline, totals};
use crate::regions;
use crate::sys::foreign_unwinding::CONTINUE_UNWIND;
use crate::sys::reentry::{self, catching};
use crate::sys::{guarded, local, on_side_stack, pages, status};
use gputrack_ledger::{Event, SourceId};
use gputrack_report::Kind;

const JUST_JUMP: isize = -1;

/// How many bytes of stack arguments to pass on; negative where `leave` is not needed.
pub extern "C" fn enter(frame: &mut Frame) -> isize {
    if !local().in_context.get() {
        enter_first(frame)
    } else if Binding::of(frame).plain_stack_bytes().is_some()
        && local().fast_path.encloses(frame.caller().sp)
    {
        JUST_JUMP
    } else {
        enter_in_general(frame)
    }
}

#[inline(never)]
extern "C" fn enter_first(frame: &mut Frame) -> isize {
    match threads::with_flagged(|thread| catching(|| begin_first(thread, frame))?) {
        Some(()) => frame.stack_bytes as isize,
        None => enter_in_general(frame),
    }
}

/// Most calls are alone on the thread's own stack, and are not the first of their kind. None for the
/// others, with nothing done.
#[inline(always)]
fn begin_first(thread: &mut Thread, frame: &mut Frame) -> Option<()> {
    let (binding, base, caller) = (Binding::of(frame), frame.base(), frame.caller());
    let (source, plan) = (sources::known(&binding.hook)?, binding.known_plan()?);
    let is_counted = !standby::is_on();
    if !thread.is_idle_at(base, caller.sp + plan.stack_bytes)
        || if is_counted { totals::are_due() } else { plan.rule.is_none() }
        || unheard_jumps::have_left(binding.hook.next())
    {
        return None;
    }
    if plan.rule.is_some() {
        timeline::notice_shutdown();
    }
    if is_counted {
        thread.counter.count_known(source)?;
    }
    thread.push_first(source, regions::current(caller.ip), base, caller, binding.hook.next());
    show_arguments(plan, plan.stack_bytes, true, thread, frame);
    Some(())
}

#[inline(always)]
fn show_arguments(
    plan: Plan,
    stack_bytes: usize,
    outermost: bool,
    thread: &mut Thread,
    frame: &mut Frame,
) {
    frame.stack_bytes = stack_bytes;
    let frame = CallFrame::begin(frame, outermost);
    if let Some(rule) = plan.rule {
        handles::before(rule, thread, frame);
    }
}

#[inline(never)]
extern "C" fn enter_in_general(frame: &mut Frame) -> isize {
    if local().busy.get() {
        if status::is_open() {
            status::note(Event::MissedCalls);
        }
        return JUST_JUMP;
    }
    guarded(|| threads::with_or_new(|thread| begin(thread, frame)))
        .map_or(JUST_JUMP, |bytes| bytes as isize)
}

#[inline(always)]
fn begin(thread: &mut Thread, frame: &mut Frame) -> Option<usize> {
    let binding = Binding::of(frame);
    let plan = binding.plan()?;
    let outermost = !local().in_context.get() || !is_nested(thread, frame);
    if outermost {
        // A function's first call may start a library's threads, so it is followed in standby too.
        let source = match sources::known(&binding.hook).filter(|_| standby::is_on()) {
            Some(_) if binding.plain_stack_bytes().is_some() => {
                thread.skip_plain_calls();
                return None;
            }
            Some(source) => source,
            None => count(thread, frame, plan)?,
        };
        thread.push(Kind::Call, source, frame.base(), frame.caller(), binding.hook.next());
    } else if plan.rule.is_none() && !plan.hands_out_functions {
        return None;
    }
    let stack_bytes = readable_arguments(thread, frame.caller().sp, plan.stack_bytes);
    show_arguments(plan, stack_bytes, outermost, thread, frame);
    Some(stack_bytes)
}

#[inline(always)]
fn count(thread: &mut Thread, frame: &Frame, plan: Plan) -> Option<SourceId> {
    let source = sources::of(Binding::of(frame))?;
    timeline::notice_shutdown();
    let are_totals_due = totals::are_due();
    thread.counter.count(source)?;
    if are_totals_due {
        thread.open_fast_path();
        totals::sample(thread);
        let bytes = readable_arguments(thread, frame.caller().sp, arguments::STACK_BYTES);
        // SAFETY: those bytes are readable.
        unsafe { thread.arguments.note(frame, bytes, totals::recent_tick()) };
        if plan.rule.is_some_and(|rule| rule.creates()) {
            frame.args.into_iter().for_each(|word| _ = outside::note_given(word));
        }
    }
    Some(source)
}

/// A worker's calls are part of its source, unless they come from the application's callback.
#[inline(never)]
fn is_nested(thread: &mut Thread, frame: &Frame) -> bool {
    let caller = frame.caller();
    thread.locate(caller).is_some_and(|()| match thread.contexts.current().kind {
        Kind::Call => true,
        Kind::Load | Kind::Pool | Kind::Heap => false,
        Kind::Thread => is_vendors(caller.ip, thread.contexts.current().target),
    })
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
    if Binding::of(frame).plain_stack_bytes().is_some() {
        leave_plainly(frame);
    } else {
        leave_in_general(frame);
    }
}

#[inline(never)]
extern "C" fn leave_plainly(frame: &mut Frame) {
    let end =
        |thread: &mut Thread| thread.is_only_call(frame.base()).then(|| catching(|| thread.pop()));
    if threads::with_flagged(end).is_none() {
        // The fast path leaves nothing in the frame.
        CallFrame::begin(frame, true);
        leave_in_general(frame);
    }
}

#[inline(never)]
extern "C" fn leave_in_general(frame: &mut Frame) {
    if guarded(|| threads::with_or_new(|thread| Some(end(thread, frame)))).is_none() {
        // A signal handler may have just forked, and the child's next call is not inside this one.
        local().fast_path.close();
    }
}

#[inline(always)]
fn end(thread: &mut Thread, frame: &mut Frame) -> Option<()> {
    let base = frame.base();
    // SAFETY: the trampoline only gets here after `enter` has begun it, or `leave_plainly` has.
    let call = unsafe { CallFrame::resume(frame) };
    let InFlight { outermost, actor, .. } = *call.in_flight();
    // The call is unknown to a forked child, and to the thread that a fiber has moved to.
    let is_it = |context: &Context| context.base == base && context.kind == Kind::Call;
    let is_current = outermost && (thread.is_only_call(base) || thread.return_to(is_it).is_some());
    if outermost && !is_current {
        thread.lost_track_of(base);
    }
    let binding = Binding::of(call);
    let plan = binding.known_plan()?;
    if let Some(rule) = plan.rule.filter(|_| actor.is_some() && is_current == outermost) {
        handles::after(rule, thread, call);
    }
    if plan.hands_out_functions {
        on_side_stack(|| lookups::wrap_answer(binding, frame));
    }
    is_current.then(|| thread.pop())
}

/// The thread is about to jump or unwind, perhaps out of its calls.
pub fn may_be_abandoned() {
    reentry::stop_if_interrupted();
    if local().in_context.get() {
        guarded(|| {
            threads::with(|thread| {
                thread.distrust();
                Some(())
            })
        });
    }
}

/// Hears of an exception or a cancellation on its way through the trampoline, and lets it pass.
/// It leaves the unwinder's context alone, which may be from any copy of any unwinder.
pub extern "C" fn personality() -> i32 {
    may_be_abandoned();
    CONTINUE_UNWIND
}
