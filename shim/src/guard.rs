//! The boundary between the program and the shim: no re-entry, and no panic gets out.

use crate::record::{ledger, thread::Thread};
use crate::sys::Wiped;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{
    AtomicBool, AtomicU8, Ordering::Relaxed, Ordering::SeqCst, compiler_fence,
};

/// A thread's own variables, all zero at first.
#[repr(C)]
pub struct Local {
    /// Whether there is a call to charge allocations to. The assembly reads it as the first byte.
    pub charging: Cell<bool>,
    /// Whether the thread is in the shim already; hooks reached from there do nothing.
    pub busy: Cell<bool>,
    pub thread: Cell<*mut Thread>,
    /// While the thread is aside: how to get back, and the signal mask to restore.
    pub way_back: Cell<usize>,
    pub blocked_signals: Cell<u64>,
    /// Why the thread is asking for the loader's lock.
    pub scanning: Cell<Option<crate::bind::Occasion>>,
}

#[inline(always)]
pub fn local() -> &'static Local {
    // SAFETY: it lives as long as the thread, and being full of cells it cannot leave the thread.
    unsafe { &*crate::arch::tls::local() }
}

/// Why recording stopped.
#[derive(Clone, Copy, PartialEq)]
pub struct Reason(u8);

pub const FINISHED: Reason = Reason(1);
pub const OUT_OF_MEMORY: Reason = Reason(2);
const PANIC: Reason = Reason(3);
pub const JUMPED_OUT: Reason = Reason(4);
pub const STUCK: Reason = Reason(5);

pub static STOPPED: Wiped<AtomicU8> = Wiped::new();

#[inline(always)]
pub fn is_recording() -> bool {
    STOPPED.load(Relaxed) == 0
}

/// Ends recording for good. It takes no lock and no memory, so it can be called from anywhere.
#[cold]
pub fn stop(reason: Reason) {
    if STOPPED.compare_exchange(0, reason.0, SeqCst, SeqCst).is_ok() && reason != FINISHED {
        ledger::mark_incomplete(match reason {
            OUT_OF_MEMORY => {
                "gputrack ran out of memory and stopped recording; the report ends there"
            }
            JUMPED_OUT => {
                "a signal handler jumped out of gputrack's own code; the report ends there"
            }
            STUCK => "a thread stayed suspended inside gputrack; the report ends there",
            _ => "gputrack stopped recording after an internal error; the report ends there",
        });
    }
}

pub static MISSED_A_CALL: Wiped<AtomicBool> = Wiped::new();

/// For a GPU call that finds its thread in the shim already.
#[cold]
pub fn miss_a_call() {
    if is_recording() && !MISSED_A_CALL.swap(true, Relaxed) {
        ledger::mark_incomplete(
            "a signal handler made GPU calls while it interrupted gputrack; those are not counted",
        );
    }
}

#[inline(always)]
pub fn catching<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| stop(PANIC)).ok()
}

/// Runs `work`, unless the thread is in the shim already or recording has stopped.
#[inline(always)]
pub fn shielded<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    if local().busy.get() || !is_recording() {
        return None;
    }
    flagged(|| catching(work)).flatten()
}

/// Runs `work`, which cannot panic, for a thread that is not in the shim yet.
#[inline(always)]
pub fn flagged<T>(work: impl FnOnce() -> T) -> T {
    let local = local();
    local.busy.set(true);
    // A signal handler must find the flag set for as long as anything is half done.
    compiler_fence(SeqCst);
    let result = work();
    compiler_fence(SeqCst);
    local.busy.set(false);
    result
}
