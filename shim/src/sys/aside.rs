//! Heavy work, done where it cannot disturb the thread that happens to trigger it.

use super::{keeping_errno, pages};
use crate::arch::{MAX_PAGE, stack};
use crate::guard::{self, local};
use rustix::mm::{MprotectFlags, mprotect};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

const STACK_SIZE: usize = 2 << 20;
const CANCEL_DISABLE: i32 = 1;

static SPARE_STACK: AtomicPtr<u8> = AtomicPtr::new(null_mut());

unsafe extern "C" {
    fn pthread_setcancelstate(state: i32, old: *mut i32) -> i32;
}

/// Runs `work` on a stack of the shim's, with signals and cancellation held off and errno kept.
/// None if it panicked or memory ran out, and then recording has stopped.
#[inline(never)]
pub fn aside<T>(work: impl FnOnce() -> T) -> Option<T> {
    if local().way_back.get() != 0 {
        return Some(work());
    }
    let (mut work, mut result) = (Some(work), None);
    run_aside(&mut || result = work.take().map(|work| work()));
    result
}

/// Whether the thread came aside with signals blocked, as it does from a signal handler.
pub fn signals_were_blocked() -> bool {
    local().blocked_signals.get() != 0
}

/// Leaves the work at once, if there is any: Rust would abort the process. What the work
/// held stays held.
pub(super) fn abandon_for_lack_of_memory() {
    let way_back = local().way_back.get();
    if way_back != 0 {
        // SAFETY: `run_aside` is still waiting on this thread, and nothing that is skipped has
        // lent out its stack. Its locks are dealt with there.
        unsafe { stack::abandon(way_back) }
    }
}

fn set_signal_mask(mask: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both masks are the eight bytes that the kernel uses.
    unsafe {
        libc::syscall(
            libc::SYS_rt_sigprocmask,
            libc::SIG_SETMASK,
            &raw const mask,
            &raw mut old,
            8usize,
        )
    };
    old
}

fn new_stack() -> Option<*mut u8> {
    let bottom = pages::map(STACK_SIZE)?.as_ptr();
    // SAFETY: the guard page is part of the mapping just made.
    let _ = unsafe { mprotect(bottom.cast(), MAX_PAGE, MprotectFlags::empty()) };
    Some(bottom)
}

fn run_aside(mut work: &mut dyn FnMut()) {
    extern "C" fn start(work: *mut u8) {
        // SAFETY: it is the address of `work` below, which outlives this call.
        guard::catching(unsafe { &mut *work.cast::<&mut dyn FnMut()>() });
    }
    let spare =
        Some(SPARE_STACK.swap(null_mut(), Ordering::Acquire)).filter(|stack| !stack.is_null());
    let Some(bottom) = spare.or_else(new_stack) else { return guard::stop(guard::OUT_OF_MEMORY) };
    let local = local();
    keeping_errno(|| {
        let mut cancel_state = 0;
        // SAFETY: it changes this thread's state, which is put back below.
        unsafe { pthread_setcancelstate(CANCEL_DISABLE, &mut cancel_state) };
        local.blocked_signals.set(set_signal_mask(!0));
        let top = bottom as usize + STACK_SIZE;
        // SAFETY: the stack is this thread's alone, and `start` does not unwind.
        if !unsafe { stack::call_on((&raw mut work).cast(), start, top, local.way_back.as_ptr()) } {
            super::give_up_waiting();
            guard::stop(guard::OUT_OF_MEMORY);
        }
        local.way_back.set(0);
        set_signal_mask(local.blocked_signals.get());
        // SAFETY: as above.
        unsafe { pthread_setcancelstate(cancel_state, &mut cancel_state) };
    });
    let surplus = SPARE_STACK.swap(bottom, Ordering::AcqRel);
    if !surplus.is_null() {
        // SAFETY: a spare stack is one that nobody runs on.
        unsafe { pages::unmap(surplus, STACK_SIZE) }
    }
}
