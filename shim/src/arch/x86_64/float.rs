//! The floating-point environment: traps, sticky flags and the rounding mode, of SSE and of x87.

use std::arch::asm;

pub struct Environment {
    mxcsr: u32,
    x87: [u32; 7],
}

/// No trap, no flag, round to nearest.
const DEFAULT_MXCSR: u32 = 0x1f80;

impl Environment {
    /// Takes the program's, and leaves the default that Rust's code assumes.
    pub fn take() -> Self {
        let mut saved = Self { mxcsr: 0, x87: [0; 7] };
        // SAFETY: the stores fit the fields, and x87's registers are empty between functions.
        // Neither x87 instruction raises an exception that is pending.
        unsafe {
            asm!(
                "stmxcsr [{}]", "ldmxcsr [{}]", "fnstenv [{}]", "fninit",
                in(reg) &raw mut saved.mxcsr, in(reg) &DEFAULT_MXCSR, in(reg) &raw mut saved.x87,
                options(nostack),
            );
        }
        saved
    }

    pub fn put_back(self) {
        // SAFETY: both were stored by `take`, and no floating-point code of the shim's follows.
        unsafe {
            asm!(
                "ldmxcsr [{}]", "fldenv [{}]",
                in(reg) &raw const self.mxcsr, in(reg) &raw const self.x87,
                options(nostack),
            );
        }
    }
}
