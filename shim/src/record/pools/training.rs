//! Counts a trainer's backward passes and optimiser steps, from what happens to its gradients.
//!
//! An optimiser need not allocate anything. But the gradients are dropped once for each of its steps,
//! however many passes have added to them. Where they are not dropped, each pass is a step.

use crate::sys::{PerProcess, sandbox};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// After so many passes with no drop, a trainer is taken to zero its gradients in place.
const MOST_PASSES_IN_A_STEP: u64 = 256;

#[derive(bytemuck::Zeroable)]
pub struct Training {
    /// The runs and the steps that threads other than autograd's have started.
    pub forward_runs: AtomicU64,
    pub forward_steps: AtomicU64,
    pub passes: AtomicU64,
    pub steps: AtomicU64,
    /// The passes before the last drop; 0 if there was none.
    passes_at_drop: AtomicU64,
    has_new_gradients: AtomicBool,
}

pub static TRAINING: PerProcess<Training> = PerProcess::new();

/// Whether this is one of the threads on which PyTorch runs backward passes.
pub fn is_autograd_thread() -> bool {
    sandbox::allows(&[libc::SYS_prctl])
        && rustix::thread::name().is_ok_and(|name| name.to_bytes().starts_with(b"pt_autograd_"))
}

impl Training {
    /// Only a pass asks what has been started since the last, so a program with none counts nothing.
    pub fn begin_forward_run(&self, is_step: bool) {
        if self.passes.load(Relaxed) > 0 {
            self.forward_steps.fetch_add(is_step.into(), Relaxed);
            self.forward_runs.fetch_add(1, Relaxed);
        }
    }

    pub fn begin_pass(&self) {
        let (passes, at_drop) =
            (self.passes.fetch_add(1, Relaxed), self.passes_at_drop.load(Relaxed));
        if at_drop == 0 || passes.saturating_sub(at_drop) > MOST_PASSES_IN_A_STEP {
            self.steps.fetch_add(1, Relaxed);
        }
        self.has_new_gradients.store(true, Relaxed);
    }

    /// Whether the passes so far may all turn out to be one step's.
    pub fn may_be_in_first_step(&self) -> bool {
        self.passes_at_drop.load(Relaxed) == 0 && self.passes.load(Relaxed) <= MOST_PASSES_IN_A_STEP
    }

    /// Another thread than autograd's has freed a block that a pass made.
    pub fn drop_gradient(&self) {
        if self.has_new_gradients.swap(false, Relaxed) {
            self.passes_at_drop.store(self.passes.load(Relaxed), Relaxed);
            self.steps.fetch_add(1, Relaxed);
        }
    }
}
