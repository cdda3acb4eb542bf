//! The GPU functions that have been left by a jump which neither libc nor the unwinder told of.
//!
//! Inside their later calls the stack pointer is never trusted, and the stack is always unwound.

use crate::record::ledger;
use crate::record::sites::call_path::hash;
use crate::sys::{on_side_stack, status};
use gputrack_report::Warning;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A bit for each function, by its hash. One that shares a bit is only slower.
static FUNCTIONS: AtomicU64 = AtomicU64::new(0);

fn bit_of(function: usize) -> u64 {
    1 << (hash(function) % 64)
}

#[cold]
pub fn note(function: usize) {
    FUNCTIONS.fetch_or(bit_of(function), Relaxed);
    status::bar_fast_path();
    let message = "a GPU call was left by a jump that nothing told of; its blocks, and the calls \
                   and blocks up to where that was noticed, are not counted";
    on_side_stack(|| ledger::note(Warning::INCOMPLETE, message));
}

#[inline(always)]
pub fn have_left(function: usize) -> bool {
    let functions = FUNCTIONS.load(Relaxed);
    functions != 0 && functions & bit_of(function) != 0
}
