//! The thread's own variables, at a fixed offset from the thread pointer.
//!
//! `thread_local!` goes through a TLS descriptor, whose resolver can call malloc.

use std::arch::asm;

#[inline(always)]
pub fn local() -> *const u8 {
    let address;
    // SAFETY: it only reads the thread pointer and the offset that the loader filled in. Neither changes
    // under a Rust frame, since no code of the program runs there that could switch fibers.
    unsafe {
        asm!(
            "adrp {0}, :gottprel:gputrack_local",
            "ldr {0}, [{0}, :gottprel_lo12:gputrack_local]",
            "mrs {1}, tpidr_el0",
            "add {0}, {0}, {1}",
            out(reg) address,
            out(reg) _,
            options(nostack, pure, nomem),
        );
    }
    address
}
