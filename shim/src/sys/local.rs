//! A thread's own variables.

use crate::arch::{LOCAL_SIZE, TO_NEXT_MARK, tls};
use gputrack_core::internal::DEEPEST_REGION;
use std::cell::Cell;

/// All zero at first.
#[repr(C)]
pub struct Local {
    /// Whether there is a call to charge allocations to. The assembly reads it as the first byte.
    pub charging: Cell<bool>,
    /// Whether the thread is in the shim already; hooks reached from there do nothing.
    pub busy: Cell<bool>,
    /// Why the thread is asking for the loader's lock; 0 if it is not.
    pub scanning: Cell<u8>,
    /// How many heap samples fall in the block that is being made.
    pub marks: Cell<u8>,
    /// How many forks ago the first process was, as far as this thread knows.
    pub forks: Cell<u32>,
    /// The bytes until the next heap sample, which the assembly counts down, and what draws them.
    pub to_next_mark: Cell<u64>,
    pub random: Cell<u64>,
    /// The thread's record, if it has one.
    pub record: Cell<*const ()>,
    /// While the thread is on a side stack: how to get back, and the signal mask to restore.
    pub way_back: Cell<usize>,
    pub blocked_signals: Cell<u64>,
    /// The latest call that was asked whether it does its work for the first time, and the answer.
    pub asked_in_call: Cell<u32>,
    pub is_first_time: Cell<bool>,
    /// The regions that the thread is in.
    pub open_regions: Cell<usize>,
    pub regions: [Cell<u64>; DEEPEST_REGION],
}

const _: () = assert!(size_of::<Local>() <= LOCAL_SIZE && align_of::<Local>() <= 8);
const _: () = assert!(std::mem::offset_of!(Local, to_next_mark) == TO_NEXT_MARK);

#[inline(always)]
pub fn local() -> &'static Local {
    // SAFETY: there is room for it for as long as the thread lives, and being full of cells it
    // cannot leave the thread.
    unsafe { &*tls::local().cast() }
}
