//! The floating-point environment: traps, sticky flags and the rounding mode.

use std::arch::asm;

pub struct Environment {
    control: u64,
    status: u64,
}

impl Environment {
    /// Takes the program's, and leaves the default that Rust's code assumes.
    pub fn take() -> Self {
        let (control, status);
        // SAFETY: zero is no trap and rounding to nearest, as at a program's start.
        unsafe {
            asm!(
                "mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, xzr",
                out(reg) control, out(reg) status,
                options(nostack),
            );
        }
        Self { control, status }
    }

    pub fn put_back(self) {
        // SAFETY: both were read by `take`, and no floating-point code of the shim's follows.
        unsafe {
            asm!(
                "msr fpcr, {}", "msr fpsr, {}",
                in(reg) self.control, in(reg) self.status,
                options(nostack),
            );
        }
    }
}
