//! Runs a function on another stack, with a way back from any depth.

use std::arch::naked_asm;

/// Stores (`stp`) or loads (`ldp`) the registers that a function must preserve, below x29.
macro_rules! preserved {
    ($pair:literal) => {
        concat!(
            ".irp pair,",
            $pair,
            "
            \\pair x19, x20, [x29, -16]
            \\pair x21, x22, [x29, -32]
            \\pair x23, x24, [x29, -48]
            \\pair x25, x26, [x29, -64]
            \\pair x27, x28, [x29, -80]
            \\pair d8, d9, [x29, -96]
            \\pair d10, d11, [x29, -112]
            \\pair d12, d13, [x29, -128]
            \\pair d14, d15, [x29, -144]
            .endr"
        )
    };
}

/// Calls `run(data)` on the stack that ends at `top`, and returns true. Before that it stores in
/// `way_back` what [`abandon`] needs.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on(
    data: *mut u8,
    run: extern "C" fn(*mut u8),
    top: usize,
    way_back: *mut usize,
) -> bool {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "sub sp, sp, 144",
        preserved!("stp"),
        "str x29, [x3]",
        "mov sp, x2",
        "blr x1",
        "mov w0, 1",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// Makes the [`call_on`] that gave `way_back` return false.
#[unsafe(naked)]
pub unsafe extern "C" fn abandon(way_back: usize) -> ! {
    naked_asm!(
        "mov x29, x0",
        preserved!("ldp"),
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        "mov w0, 0",
        "ret",
    )
}

/// Stores where its caller will continue: the instruction, the stack pointer and the frame pointer.
#[unsafe(naked)]
pub extern "C" fn caller(registers: &mut [usize; 3]) {
    naked_asm!(
        ".cfi_startproc",
        "mov x1, sp",
        "stp x30, x1, [x0]",
        "str x29, [x0, 16]",
        "ret",
        ".cfi_endproc"
    )
}
