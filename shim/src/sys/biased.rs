//! A biased lock: one thread uses the value for the price of two stores, until the bias is revoked.
//!
//! To revoke it, make the owner's `is_allowed` false for good, run a heavy fence, and wait until
//! the value is idle.

use super::sync::{AtomicBool, UnsafeCell, light_fence};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// All zero bytes is an idle one with a zeroed value.
#[repr(C)]
pub struct Biased<T> {
    pub(super) in_use: AtomicBool,
    pub(super) value: UnsafeCell<T>,
}

// SAFETY: the callers of the two ways in promise that one thread at a time has the value.
unsafe impl<T: Send> Sync for Biased<T> {}

struct Borrow<'a>(&'a AtomicBool);

impl Drop for Borrow<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(false, Release);
    }
}

impl<T> Biased<T> {
    /// None if the bias is revoked, or the owner is using the value further up its stack.
    ///
    /// # Safety
    /// Only one thread may call it, until that hands the value on through a lock.
    #[inline(always)]
    pub unsafe fn as_owner<R>(
        &self,
        is_allowed: impl FnOnce() -> bool,
        work: impl FnOnce(&mut T) -> Option<R>,
    ) -> Option<R> {
        if self.in_use.load(Relaxed) {
            return None;
        }
        self.in_use.store(true, Relaxed);
        let _borrow = Borrow(&self.in_use);
        light_fence();
        // SAFETY: a revoker either was seen just now, or sees `in_use` and waits.
        if is_allowed() { self.value.with_mut(|value| work(unsafe { &mut *value })) } else { None }
    }

    pub fn is_idle(&self) -> bool {
        !self.in_use.load(Acquire)
    }

    /// # Safety
    /// This thread alone must have revoked the bias, and seen [`Self::is_idle`] since.
    pub unsafe fn as_revoker<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the caller's promise.
        self.value.with_mut(|value| work(unsafe { &mut *value }))
    }
}
