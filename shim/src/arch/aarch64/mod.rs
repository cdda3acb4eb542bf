//! AArch64, with its standard calling convention.
//!
//! A hook travels in x17 and jumps go through x16: a call may destroy both, and branch target
//! identification lets only those two jump to the start of a function.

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
pub const MAX_PAGE: usize = 65_536;

/// The relocations that store a symbol's address: `R_AARCH64_ABS64`, `GLOB_DAT` and `JUMP_SLOT`.
pub const ADDRESS_RELOCATIONS: [u32; 3] = [257, 1025, JUMP_SLOT];
pub const JUMP_SLOT: u32 = 1026;

/// # Safety
/// `resolver` must be the value of an IFUNC symbol in a relocated library.
pub unsafe fn resolve_ifunc(resolver: usize) -> usize {
    /// Tells the resolver that it has a second argument: a list that starts with its own size.
    const HAS_LIST: u64 = 1 << 62;
    type List = [u64; 3];
    // SAFETY: the caller's promise; these are the arguments that the loader gives.
    unsafe {
        let (first, second) = (libc::getauxval(libc::AT_HWCAP), libc::getauxval(libc::AT_HWCAP2));
        let resolver = std::mem::transmute::<usize, extern "C" fn(u64, &List) -> usize>(resolver);
        resolver(first | HAS_LIST, &[size_of::<List>() as u64, first, second])
    }
}
