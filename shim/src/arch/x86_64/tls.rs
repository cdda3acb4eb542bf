//! The thread's own variables, at a fixed offset from the thread pointer.
//!
//! `thread_local!` goes through `__tls_get_addr`, which can call malloc.

use std::arch::asm;

#[inline(always)]
pub fn local() -> *const u8 {
    let address;
    // SAFETY: it only reads the thread pointer and the offset that the loader filled in. Neither changes
    // under a Rust frame, since no code of the program runs there that could switch fibers.
    unsafe {
        asm!(
            "mov {0}, qword ptr fs:[0]",
            "add {0}, qword ptr [rip + gputrack_local@GOTTPOFF]",
            out(reg) address,
            options(nostack, pure, nomem),
        );
    }
    address
}
