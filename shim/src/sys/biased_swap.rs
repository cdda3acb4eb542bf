//! A swap that is biased to the first thread to join: a load and a store, until a second one does.
//!
//! An atomic swap waits for every earlier store.

use super::lock::wait_until;
use super::sync::{AtomicBool, heavy_fence, light_fence};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// All zero bytes is one that no thread has joined.
#[derive(bytemuck::Zeroable)]
pub struct BiasedSwap {
    has_user: AtomicBool,
    is_revoked: AtomicBool,
    /// While the only thread that has joined is between its load and its store.
    is_swapping: AtomicBool,
    /// Once it is sure never to be there again.
    is_settled: AtomicBool,
}

impl BiasedSwap {
    /// A thread must do this once before its first [`Self::set`]. None if it is no use to wait.
    #[cold]
    pub fn join(&self) -> Option<()> {
        if self.has_user.swap(true, Relaxed) && !self.is_settled.load(Acquire) {
            self.is_revoked.store(true, Relaxed);
            heavy_fence();
            let is_outside = || !self.is_swapping.load(Acquire);
            is_outside().then_some(()).or_else(|| wait_until(is_outside))?;
            self.is_settled.store(true, Release);
        }
        Some(())
    }

    /// Swaps true into a flag that only threads which have joined set. Any thread may clear one that is set.
    #[inline(always)]
    pub fn set(&self, flag: &AtomicBool) -> bool {
        if !self.is_revoked.load(Relaxed) {
            self.is_swapping.store(true, Relaxed);
            light_fence();
            let was_set = (!self.is_revoked.load(Relaxed)).then(|| flag.load(Acquire));
            if was_set == Some(false) {
                flag.store(true, Release);
            }
            self.is_swapping.store(false, Release);
            if let Some(was_set) = was_set {
                return was_set;
            }
        }
        flag.swap(true, AcqRel)
    }
}
