//! Workers that have ended, and keep their stacks until they are joined or detached.
//!
//! A join that is missed does little harm: the thread's ID is soon reused, which replaces its entry.

use crate::record::sites::Deallocator;
use crate::record::sites::allocation::Allocation;
use crate::sys::{Lock, PerProcess, on_side_stack, thread_stack};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(bytemuck::Zeroable)]
pub struct Unjoined {
    any_worker: AtomicBool,
    /// By thread ID.
    ended: Lock<BTreeMap<usize, Allocation>>,
}

pub(crate) static UNJOINED: PerProcess<Unjoined> = PerProcess::new();

unsafe extern "C" {
    fn pthread_attr_getdetachstate(attributes: *const libc::pthread_attr_t, state: *mut i32)
    -> i32;
}

pub(crate) fn expect_workers() {
    UNJOINED.any_worker.store(true, Relaxed);
}

pub fn any_worker() -> bool {
    UNJOINED.any_worker.load(Relaxed)
}

/// On a worker that is ending. The lock is held throughout, so that a detach comes wholly before
/// the question, or finds the entry.
pub(crate) fn ended(allocation: Allocation, by: Deallocator) -> Option<()> {
    let mut ended = UNJOINED.ended.lock()?;
    let id = thread_stack::this_thread();
    let gone = match on_side_stack(|| thread_stack::with_own_attributes(is_joinable)).flatten() {
        Some(true) => ended.insert(id as usize, allocation)?,
        _ => allocation,
    };
    by.free(gone);
    Some(())
}

fn is_joinable(attributes: &libc::pthread_attr_t) -> bool {
    let mut state = libc::PTHREAD_CREATE_DETACHED;
    // SAFETY: it only fills in the state.
    unsafe { pthread_attr_getdetachstate(attributes, &mut state) };
    state == libc::PTHREAD_CREATE_JOINABLE
}

/// After a join or a detach that worked.
pub(crate) fn take(id: usize) -> Option<Allocation> {
    UNJOINED.ended.lock()?.remove(&id)
}
