//! Atomics, cells, fences and waiting. The tests in tests/interleavings put loom's in their place.

use rustix::thread::{MembarrierCommand, Timespec, membarrier, nanosleep};
pub use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

#[repr(transparent)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline(always)]
    pub fn with_mut<R>(&self, work: impl FnOnce(*mut T) -> R) -> R {
        work(self.0.get())
    }
}

pub const ROUNDS_AWAKE: u32 = 16;

/// Holders are quick unless they were descheduled: spin, then yield, then sleep.
pub fn pause(round: u32) {
    match round {
        0..8 => (0..4 << round).for_each(|_| std::hint::spin_loop()),
        8..ROUNDS_AWAKE => rustix::thread::sched_yield(),
        _ => sleep(50),
    }
}

fn sleep(microseconds: i64) {
    let _ = nanosleep(&Timespec { tv_sec: 0, tv_nsec: microseconds * 1000 });
}

/// Costs nothing, and yet is a full fence towards a thread that runs [`heavy_fence`].
#[inline(always)]
pub fn light_fence() {
    compiler_fence(SeqCst);
}

/// It is quick while the process has one thread.
pub fn prepare_heavy_fence() {
    let _ = membarrier(MembarrierCommand::RegisterPrivateExpedited);
}

/// Runs a fence on every thread. Where the kernel won't, it waits far longer than a processor
/// keeps a store to itself.
pub fn heavy_fence() {
    if membarrier(MembarrierCommand::PrivateExpedited).is_err() {
        sleep(2000);
    }
}
