//! The time, from glibc itself: the program may have a `clock_gettime` of its own.
//!
//! rustix would find the vDSO by asking the kernel, and under valgrind that one is unmapped.

use libc::{clockid_t, timespec};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

static READ: AtomicPtr<()> = AtomicPtr::new(libc::clock_gettime as *mut ());

/// # Safety
/// It must be the address of a `clock_gettime` that stays loaded.
pub unsafe fn read_with(function: usize) {
    READ.store(function as *mut (), Relaxed);
}

#[inline(always)]
pub fn nanoseconds(clock: clockid_t) -> u64 {
    type Read = extern "C" fn(clockid_t, &mut timespec) -> i32;
    let mut now = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: that is the function's signature.
    unsafe { std::mem::transmute::<*mut (), Read>(READ.load(Relaxed))(clock, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
