//! framehop's types for this processor.

use super::trampoline::{LENGTH, trampoline};
use crate::arch::{Registers, code_address};
use framehop::aarch64::UnwindRegsAarch64;

pub type Unwinder = framehop::aarch64::UnwinderAarch64<&'static [u8]>;
pub type Cache = framehop::aarch64::CacheAarch64;

/// What a signal handler returns to: `mov x8, 139` and `svc 0`.
pub const SIGNAL_RETURN: [u8; 8] = [0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4];

pub fn to_native(registers: Registers) -> UnwindRegsAarch64 {
    UnwindRegsAarch64::new(registers.ip as u64, registers.sp as u64, registers.fp as u64)
}

/// framehop is given no mask for authentication codes: only the processor knows how wide they are.
///
/// It cannot read the table of a function that signs its return address. It follows the frame
/// pointer there, which leaves the caller's stack pointer unknown. GCC keeps the two equal, and
/// Clang's tables do not use the stack pointer.
pub fn from_native(stored: u64, native: &UnwindRegsAarch64) -> Registers {
    let (ip, sp, fp) = (code_address(stored as usize), native.sp() as usize, native.fp() as usize);
    let was_signed = ip != stored as usize;
    let in_trampoline = ip.wrapping_sub(trampoline as *const () as usize) < LENGTH;
    Registers { ip, sp: if was_signed && !in_trampoline { sp.max(fp) } else { sp }, fp }
}
