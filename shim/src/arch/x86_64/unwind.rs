//! framehop's types for this processor.

use crate::arch::Registers;
use framehop::x86_64::UnwindRegsX86_64;

pub type Unwinder = framehop::x86_64::UnwinderX86_64<&'static [u8]>;
pub type Cache = framehop::x86_64::CacheX86_64;

/// What a signal handler returns to: `mov rax, 15` and the first byte of `syscall`.
pub const SIGNAL_RETURN: [u8; 8] = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f];

pub fn to_native(registers: Registers) -> UnwindRegsX86_64 {
    UnwindRegsX86_64::new(registers.ip as u64, registers.sp as u64, registers.fp as u64)
}

pub fn from_native(ip: u64, native: &UnwindRegsX86_64) -> Registers {
    Registers { ip: ip as usize, sp: native.sp() as usize, fp: native.bp() as usize }
}
