//! A lock that sanitizers don't see, that never allocates, and that all zero bytes initialise.

use super::status;
use super::sync::{AtomicBool, ROUNDS_AWAKE, ROUNDS_SPINNING, Sleepers, pause};
use gputrack_ledger::Event;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering;

/// Rounds of waiting, together some ten seconds, after which the holder is taken to be waiting
/// for this thread: a garbage collector has suspended it with a signal, say.
const PATIENCE: u32 = 100_000;
/// The same for sleeps, in milliseconds, and the longest of those.
const PATIENCE_ASLEEP: u32 = 10_000;
const LONGEST_SLEEP: u32 = 64;

#[repr(C, align(64))]
pub struct Lock<T> {
    taken: AtomicBool,
    filled: UnsafeCell<bool>,
    sleepers: Sleepers,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: the cells are only touched by the thread that set `taken`.
unsafe impl<T: Send> Sync for Lock<T> {}
// SAFETY: zero is "not taken, not filled", and the value may be anything until it is filled.
unsafe impl<T> bytemuck::Zeroable for Lock<T> {}

/// Sharing one shares the value, so it is `Sync` only where `T` is.
pub struct Guard<'a, T>(&'a Lock<T>, PhantomData<&'a mut T>);

impl<T: Default> Lock<T> {
    #[inline]
    pub fn lock(&self) -> Option<Guard<'_, T>> {
        if self.taken.swap(true, Ordering::Acquire) {
            self.wait()?;
        }
        // SAFETY: this thread holds the lock.
        unsafe {
            if !*self.filled.get() {
                self.fill();
            }
        }
        Some(Guard(self, PhantomData))
    }

    #[inline]
    fn is_taken(&self) -> bool {
        self.taken.load(Ordering::Relaxed)
    }

    /// Takes the lock. None if it is no use to wait.
    #[cold]
    fn wait(&self) -> Option<()> {
        let take = || !self.is_taken() && !self.taken.swap(true, Ordering::Acquire);
        for round in 0..ROUNDS_SPINNING {
            pause(round);
            if take() {
                return Some(());
            }
        }
        let (mut limit, mut last_count, mut held_for) = (1, 0, 0);
        while held_for < PATIENCE_ASLEEP {
            let count = self.sleepers.announce();
            if take() {
                return Some(());
            } else if limit > 1 && status::is_waiting_hopeless() {
                return None;
            }
            self.sleepers.sleep(count, limit);
            // Waiting behind others is no sign of a holder that is stuck.
            held_for = if count == last_count { held_for + limit } else { 0 };
            (limit, last_count) = ((2 * limit).min(LONGEST_SLEEP), count);
        }
        give_up()
    }

    /// # Safety
    /// This thread must hold the lock.
    #[cold]
    unsafe fn fill(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            (*self.value.get()).write(T::default());
            *self.filled.get() = true;
        }
    }
}

/// It polls. None if it is no use to wait.
#[cold]
pub fn wait_until(is_ready: impl Fn() -> bool) -> Option<()> {
    for round in 0..PATIENCE {
        if round >= ROUNDS_AWAKE && status::is_waiting_hopeless() {
            return None;
        }
        pause(round);
        if is_ready() {
            return Some(());
        }
    }
    give_up()
}

fn give_up() -> Option<()> {
    status::give_up_waiting();
    status::stop(Event::Stuck);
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
    #[inline(always)]
    fn drop(&mut self) {
        self.0.taken.store(false, Ordering::Release);
        self.0.sleepers.wake_one();
    }
}
