//! A lock that sanitizers don't see, that never allocates, and that all zero bytes initialise.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};

/// Set when some lock may never be released.
static HOPELESS: AtomicBool = AtomicBool::new(false);

/// From now on, a lock that stays taken is refused instead of waited for.
pub fn give_up_waiting() {
    HOPELESS.store(true, Ordering::Relaxed);
}

/// Rounds of waiting, together some ten seconds, after which the holder is taken to be waiting
/// for this thread: a garbage collector has suspended it with a signal, say.
const PATIENCE: u32 = 100_000;

#[repr(C, align(64))]
pub struct Lock<T> {
    taken: AtomicBool,
    filled: UnsafeCell<bool>,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: the cells are only touched by the thread that set `taken`.
unsafe impl<T: Send> Sync for Lock<T> {}
// SAFETY: zero is "not taken, not filled", and the value may be anything until it is filled.
unsafe impl<T> bytemuck::Zeroable for Lock<T> {}

pub struct Guard<'a, T>(&'a Lock<T>);

impl<T: Default> Lock<T> {
    #[inline]
    pub fn lock(&self) -> Option<Guard<'_, T>> {
        if self.taken.swap(true, Ordering::Acquire) {
            wait_for(&self.taken)?;
        }
        // SAFETY: this thread holds the lock.
        if !unsafe { *self.filled.get() } {
            self.fill();
        }
        Some(Guard(self))
    }

    #[cold]
    fn fill(&self) {
        // SAFETY: only called with the lock held.
        unsafe {
            (*self.value.get()).write(T::default());
            *self.filled.get() = true;
        }
    }
}

/// Holders are quick unless they were descheduled: spin, then yield, then sleep. Unlocking stays
/// a plain store.
#[cold]
fn wait_for(taken: &AtomicBool) -> Option<()> {
    for round in 0..PATIENCE {
        match round {
            0..8 => (0..4 << round).for_each(|_| std::hint::spin_loop()),
            8..16 => rustix::thread::sched_yield(),
            _ if HOPELESS.load(Ordering::Relaxed) => return None,
            _ => drop(rustix::thread::nanosleep(&rustix::time::Timespec {
                tv_sec: 0,
                tv_nsec: 50_000,
            })),
        }
        if !taken.load(Ordering::Relaxed) && !taken.swap(true, Ordering::Acquire) {
            return Some(());
        }
    }
    give_up_waiting();
    crate::guard::stop(crate::guard::STUCK);
    None
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: a guard means that the lock is held and the value filled.
        unsafe { (*self.0.value.get()).assume_init_ref() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and there is one guard at a time.
        unsafe { (*self.0.value.get()).assume_init_mut() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        self.0.taken.store(false, Ordering::Release);
    }
}
