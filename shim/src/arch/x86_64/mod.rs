//! x86-64, System V calling convention.

pub mod code;
pub mod detour;
pub mod entry;
pub mod float;
pub mod stack;
pub mod thunks;
pub mod tls;
pub mod trampoline;
pub mod unwind;

/// The largest page size that a kernel may use.
pub const MAX_PAGE: usize = 4096;

/// The relocations that store a symbol's address: `R_X86_64_64`, `GLOB_DAT` and `JUMP_SLOT`.
pub const ADDRESS_RELOCATIONS: [u32; 3] = [1, 6, JUMP_SLOT];
pub const JUMP_SLOT: u32 = 7;

/// # Safety
/// `resolver` must be the value of an IFUNC symbol in a relocated library.
pub unsafe fn resolve_ifunc(resolver: usize) -> usize {
    // SAFETY: the caller's promise; resolvers take no arguments here.
    unsafe { std::mem::transmute::<usize, extern "C" fn() -> usize>(resolver)() }
}
