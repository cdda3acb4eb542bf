//! Runs a function on another stack, with a way back from any depth.

use std::arch::naked_asm;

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
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        ".irp register,rbx,r12,r13,r14,r15",
        "push \\register",
        ".endr",
        "mov [rcx], rbp",
        "mov rsp, rdx",
        "call rsi",
        "mov eax, 1",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Makes the [`call_on`] that gave `way_back` return false.
#[unsafe(naked)]
pub unsafe extern "C" fn abandon(way_back: usize) -> ! {
    naked_asm!(
        "lea rsp, [rdi - 40]",
        ".irp register,r15,r14,r13,r12,rbx,rbp",
        "pop \\register",
        ".endr",
        "xor eax, eax",
        "ret",
    )
}

/// Stores where its caller will continue: the instruction, the stack pointer and the frame pointer.
#[unsafe(naked)]
pub extern "C" fn caller(registers: &mut [usize; 3]) {
    naked_asm!(
        ".cfi_startproc",
        "mov rax, [rsp]",
        "mov [rdi], rax",
        "lea rax, [rsp + 8]",
        "mov [rdi + 8], rax",
        "mov [rdi + 16], rbp",
        "ret",
        ".cfi_endproc",
    )
}
