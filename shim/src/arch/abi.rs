//! The two things about a calling convention that a frame depends on.

pub const ARGUMENT_REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };

/// A return address as found on the stack, which is plain already.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn code_address(stored: usize) -> usize {
    stored
}

/// A return address as found on the stack, without its pointer authentication code.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub fn code_address(mut stored: usize) -> usize {
    // SAFETY: it changes that one register, and does nothing on a processor without such codes.
    unsafe {
        std::arch::asm!("xpaclri", inout("lr") stored, options(pure, nomem, nostack, preserves_flags))
    };
    stored
}
