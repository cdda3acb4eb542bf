//! A thread's own variables.

use crate::arch::{FastPath, LOCAL_SIZE, in_local, tls};
use gputrack_ledger::DEEPEST_REGION;
use std::cell::Cell;
use std::mem::offset_of;

/// All zero at first.
#[repr(C)]
pub struct Local {
    /// Whether the thread is in a GPU call or another context. The assembly reads it as the first byte.
    pub in_context: Cell<bool>,
    /// Whether the thread is in the shim already; hooks reached from there do nothing.
    pub busy: Cell<bool>,
    /// Why the thread is asking for the loader's lock; 0 if it is not.
    pub scanning: Cell<u8>,
    /// How many heap samples fall in the block that is being made.
    pub marks: Cell<u8>,
    /// How many forks ago the first process was, as far as this thread knows.
    pub forks: Cell<u32>,
    /// The bytes until the next heap sample, which the assembly counts down.
    pub to_next_mark: Cell<u64>,
    pub fast_path: FastPath,
    /// The thread's record, if it has one.
    pub record: Cell<*const ()>,
    /// What draws the heap samples.
    pub random: Cell<u64>,
    /// While the thread is on a side stack: how to get back, and the signal mask to restore.
    pub(super) way_back: Cell<usize>,
    pub(super) blocked_signals: Cell<u64>,
    /// The latest call that was asked whether it does its work for the first time, and the answer.
    pub asked_in_call: Cell<u32>,
    pub is_first_time: Cell<bool>,
    /// Whether the NVTX that is starting may have a tool linked in, and whether that is being tried.
    pub doubts_nvtx: Cell<bool>,
    pub is_trying_nvtx: Cell<bool>,
    /// While a signal handler forks in the middle of the shim: the ledger as it was.
    pub(super) copy_for_child: Cell<*mut u8>,
    /// The regions that the thread is in.
    pub open_regions: Cell<usize>,
    pub regions: [Cell<u64>; DEEPEST_REGION],
}

const _: () = assert!(size_of::<Local>() <= LOCAL_SIZE && align_of::<Local>() <= 8);
const _: () = assert!(
    offset_of!(Local, busy) == in_local::BUSY
        && offset_of!(Local, forks) == in_local::FORKS
        && offset_of!(Local, to_next_mark) == in_local::TO_NEXT_MARK
        && offset_of!(Local, fast_path) == in_local::FAST_PATH
);

#[inline(always)]
pub fn local() -> &'static Local {
    // SAFETY: there is room for it for as long as the thread lives, and being full of cells it
    // cannot leave the thread.
    unsafe { &*tls::local().cast() }
}

/// It tells running threads apart.
#[inline(always)]
pub fn local_address() -> usize {
    std::ptr::from_ref(local()).addr()
}
