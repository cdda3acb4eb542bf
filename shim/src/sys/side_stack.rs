//! Heavy work, done where it cannot disturb the thread that happens to trigger it.

use super::{keeping_errno, local, pages, reentry, sandbox, signals, status, sync};
use crate::arch::{MAX_PAGE, float, stack};
use gputrack_ledger::Event;
use rustix::mm::{MprotectFlags, mprotect};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

const STACK_SIZE: usize = 2 << 20;
const CANCEL_DISABLE: i32 = 1;

static SPARE_STACK: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static IN_USE: AtomicU32 = AtomicU32::new(0);

unsafe extern "C" {
    fn pthread_setcancelstate(state: i32, old: *mut i32) -> i32;
}

/// Runs `work` on a stack of the shim's, with signals and cancellation held off, and errno and the
/// floating-point environment kept. No floating-point code may run anywhere else.
///
/// None if it panicked, memory ran out or a sandbox forbids it, and then recording has stopped.
#[inline(never)]
pub fn on_side_stack<T>(work: impl FnOnce() -> T) -> Option<T> {
    if local().way_back.get() != 0 {
        return Some(work());
    }
    let (mut work, mut result) = (Some(work), None);
    IN_USE.fetch_add(1, Ordering::SeqCst);
    if sandbox::allows_essentials() {
        switch_and_run(&mut || result = work.take().map(|work| work()));
    }
    IN_USE.fetch_sub(1, Ordering::SeqCst);
    result
}

/// Lets the work that other threads have begun there end, for a tenth of a second at most.
pub fn wait_for_side_stacks() {
    (0..1000).take_while(|_| IN_USE.load(Ordering::SeqCst) > 0).for_each(sync::pause);
}

/// Whether the thread came to the side stack with any signal blocked.
pub fn signals_were_blocked() -> bool {
    local().blocked_signals.get() != 0
}

/// Leaves the work at once, if there is any: Rust would abort the process. What the work
/// held stays held.
pub(super) fn abandon_for_lack_of_memory() {
    let way_back = local().way_back.get();
    if way_back != 0 {
        // SAFETY: `switch_and_run` is still waiting on this thread, and nothing that is skipped has
        // lent out its stack. Its locks are dealt with there.
        unsafe { stack::abandon(way_back) }
    }
}

fn new_stack() -> Option<*mut u8> {
    let bottom = pages::map(STACK_SIZE)?.as_ptr();
    // SAFETY: the guard page is part of the mapping just made.
    let _ = unsafe { mprotect(bottom.cast(), MAX_PAGE, MprotectFlags::empty()) };
    Some(bottom)
}

fn switch_and_run(mut work: &mut dyn FnMut()) {
    extern "C" fn start(work: *mut u8) {
        // SAFETY: it is the address of `work` below, which outlives this call.
        reentry::catching(unsafe { &mut *work.cast::<&mut dyn FnMut()>() });
    }
    let spare =
        Some(SPARE_STACK.swap(null_mut(), Ordering::Acquire)).filter(|stack| !stack.is_null());
    let Some(bottom) = spare.or_else(new_stack) else { return status::stop(Event::OutOfMemory) };
    let local = local();
    keeping_errno(|| {
        let mut cancel_state = 0;
        // SAFETY: it changes this thread's state, which is put back below.
        unsafe { pthread_setcancelstate(CANCEL_DISABLE, &mut cancel_state) };
        local.blocked_signals.set(signals::set_mask(!0));
        let environment = float::Environment::take();
        let top = bottom as usize + STACK_SIZE;
        // SAFETY: the stack is this thread's alone, and `start` does not unwind.
        if !unsafe { stack::call_on((&raw mut work).cast(), start, top, local.way_back.as_ptr()) } {
            status::give_up_waiting();
            status::stop(Event::OutOfMemory);
        }
        local.way_back.set(0);
        environment.put_back();
        signals::set_mask(local.blocked_signals.get());
        // SAFETY: as above.
        unsafe { pthread_setcancelstate(cancel_state, &mut cancel_state) };
    });
    let surplus = SPARE_STACK.swap(bottom, Ordering::AcqRel);
    if !surplus.is_null() {
        // SAFETY: a spare stack is one that nobody runs on.
        unsafe { pages::unmap(surplus, STACK_SIZE) }
    }
}
