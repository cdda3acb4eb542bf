//! The re-entry guard: a hook that the shim itself reaches does nothing, and no panic gets out.

use super::local::local;
use super::{fork, sandbox, status};
use gputrack_ledger::Event;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

#[inline(always)]
pub fn catching<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| after_panic()).ok()
}

/// A forked child goes on recording, and the call that it was in may never have been ended.
#[cold]
fn after_panic() {
    local().fast_path.close();
    status::stop(Event::Panicked);
}

/// For a thread that is leaving its frames for good. If a signal handler had interrupted the shim
/// there, that work will never be finished, and its locks never released.
pub fn stop_if_interrupted() {
    if local().busy.get() {
        status::give_up_waiting();
        status::stop(Event::JumpedOut);
    }
}

/// Runs `work`, unless the thread is in the shim already or recording has stopped.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    flagged(|| {
        if !status::is_open() {
            sandbox::allows_essentials().then_some(())?;
            // SAFETY: the thread has only just come in.
            unsafe { fork::catch_up() };
            status::is_open().then_some(())?;
        }
        catching(work)?
    })
}

/// Runs `work`, which cannot panic, unless the thread is in the shim already.
#[inline(always)]
pub fn flagged<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    let local = local();
    if local.busy.get() {
        return None;
    }
    local.busy.set(true);
    // A signal handler must find the flag set for as long as anything is half done.
    compiler_fence(SeqCst);
    let result = work();
    compiler_fence(SeqCst);
    local.busy.set(false);
    result
}
