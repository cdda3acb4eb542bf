//! Atomics, cells, fences and waiting. The tests in tests/interleavings put loom's in their place.

use super::{nanoseconds, sandbox};
use rustix::thread::{MembarrierCommand, Timespec, futex, membarrier, nanosleep};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
pub use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::atomic::{AtomicU32, compiler_fence};

#[repr(transparent)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline(always)]
    pub fn with_mut<R>(&self, work: impl FnOnce(*mut T) -> R) -> R {
        work(self.0.get())
    }
}

pub const ROUNDS_SPINNING: u32 = 7;
pub const ROUNDS_AWAKE: u32 = 16;

/// Holders are quick unless they were descheduled: spin, then yield, then sleep.
pub fn pause(round: u32) {
    match round {
        0..ROUNDS_SPINNING => (0..4 << round).for_each(|_| std::hint::spin_loop()),
        ROUNDS_SPINNING..ROUNDS_AWAKE if sandbox::allows(&[libc::SYS_sched_yield]) => {
            rustix::thread::sched_yield()
        }
        _ => sleep(50),
    }
}

fn sleep(microseconds: i64) {
    if sandbox::allows(&[libc::SYS_nanosleep]) {
        let _ = nanosleep(&Timespec { tv_sec: 0, tv_nsec: microseconds * 1000 });
    } else {
        let end = nanoseconds(libc::CLOCK_MONOTONIC) + microseconds as u64 * 1000;
        while nanoseconds(libc::CLOCK_MONOTONIC) < end {
            std::hint::spin_loop();
        }
    }
}

/// Counts the times that threads were woken from a lock, and is odd while any may be asleep. Unlocking
/// has no fence, so it can miss one that is just falling asleep, and every sleep has a time limit.
pub struct Sleepers(AtomicU32);

impl Sleepers {
    pub fn announce(&self) -> u32 {
        self.0.fetch_or(1, SeqCst) | 1
    }

    /// Unless the count has changed, and for less than a second.
    pub fn sleep(&self, count: u32, milliseconds: u32) {
        let limit = Timespec { tv_sec: 0, tv_nsec: i64::from(milliseconds) * 1_000_000 };
        let _ = futex::wait(&self.0, futex::Flags::PRIVATE, count, Some(&limit));
    }

    /// That one announces itself again, for the others' sake.
    #[inline(always)]
    pub fn wake_one(&self) {
        #[cold]
        fn wake(word: &AtomicU32) {
            word.fetch_add(1, SeqCst);
            let _ = futex::wake(word, futex::Flags::PRIVATE, 1);
        }
        if self.0.load(Relaxed) & 1 != 0 {
            wake(&self.0);
        }
    }
}

/// Costs nothing, and yet is a full fence towards a thread that runs [`heavy_fence`].
#[inline(always)]
pub fn light_fence() {
    compiler_fence(SeqCst);
}

fn try_membarrier(command: MembarrierCommand) -> bool {
    sandbox::allows(&[libc::SYS_membarrier]) && membarrier(command).is_ok()
}

/// It is quick while the process has one thread.
pub fn prepare_heavy_fence() {
    try_membarrier(MembarrierCommand::RegisterPrivateExpedited);
}

/// Runs a fence on every thread. Where the kernel won't, it waits far longer than a processor
/// keeps a store to itself.
pub fn heavy_fence() {
    if !try_membarrier(MembarrierCommand::PrivateExpedited) {
        sleep(2000);
    }
}
