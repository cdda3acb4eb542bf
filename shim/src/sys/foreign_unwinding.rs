//! Lets the program's unwinding pass through the shim's Rust frames.
//!
//! A signal handler that calls `pthread_exit` or throws, and an asynchronous cancellation, unwind
//! from whichever instruction was interrupted. Rust's personality routine would abort the process
//! there. So the shim's frames get one that keeps Rust's for panics, and is blind to all else.

use super::reentry;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

type Personality = unsafe extern "C" fn(i32, i32, u64, usize, usize) -> i32;

const CLEANUP_PHASE: i32 = 2;
const FORCED: i32 = 8;
pub const CONTINUE_UNWIND: i32 = 8;

unsafe extern "C" {
    /// The word through which the unwind tables of this library's Rust code name their routine.
    #[link_name = "DW.ref.rust_eh_personality"]
    static ROUTINE: AtomicUsize;
}

static RUSTS: AtomicUsize = AtomicUsize::new(0);

/// Gives the address of a word, and the value that start-up must write there.
pub fn replacement() -> (usize, usize) {
    // SAFETY: the compiler defines the word in every library that can catch a panic.
    RUSTS.store(unsafe { ROUTINE.load(Relaxed) }, Relaxed);
    (&raw const ROUTINE as usize, personality as Personality as usize)
}

unsafe extern "C" fn personality(
    version: i32,
    actions: i32,
    class: u64,
    exception: usize,
    context: usize,
) -> i32 {
    let is_panic = [class.to_le_bytes(), class.to_be_bytes()].contains(b"MOZ\0RUST");
    if is_panic && actions & FORCED == 0 {
        // SAFETY: it is the routine that the unwinder would have called with these arguments.
        return unsafe {
            let rusts = std::mem::transmute::<usize, Personality>(RUSTS.load(Relaxed));
            rusts(version, actions, class, exception, context)
        };
    }
    if actions & CLEANUP_PHASE != 0 {
        reentry::stop_if_interrupted();
    }
    CONTINUE_UNWIND
}
