//! The ways into a hook. Each takes the address of its [`Hook`](crate::arch::Hook) in r11.
//!
//! They pass on the six integer argument registers and no more. The real function is called from
//! here, under a frame pointer, so that sanitizers' stack traces still reach its caller.

use crate::arch::UNOBSERVED_CALLERS;
use crate::arch::offsets::{AFTER, BEFORE, ENTRY, EXTRA, FRAME, HOOK, RESULT};
use std::arch::naked_asm;

/// Opens a [`Frame`](crate::arch::Frame) with the arguments in it, and `{below}` bytes under it.
macro_rules! open_frame {
    () => {
        "push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        .cfi_def_cfa_register rbp
        sub rsp, {frame} + {below}
        and rsp, -16
        mov [rbp - {frame}], rdi
        mov [rbp - {frame} + 8], rsi
        mov [rbp - {frame} + 16], rdx
        mov [rbp - {frame} + 24], rcx
        mov [rbp - {frame} + 32], r8
        mov [rbp - {frame} + 40], r9
        mov [rbp - {frame} + {hook}], r11
        mov [rbp - {frame} + {extra}], rax"
    };
}

macro_rules! restore_arguments {
    () => {
        "mov rdi, [rbp - {frame}]
        mov rsi, [rbp - {frame} + 8]
        mov rdx, [rbp - {frame} + 16]
        mov rcx, [rbp - {frame} + 24]
        mov r8, [rbp - {frame} + 32]
        mov r9, [rbp - {frame} + 40]
        mov r11, [rbp - {frame} + {hook}]
        mov rax, [rbp - {frame} + {extra}]"
    };
}

/// Closes the frame and runs `$last`; the code after that still has the frame.
macro_rules! close_frame {
    ($last:literal) => {
        concat!(
            ".cfi_remember_state\nleave\n.cfi_def_cfa rsp, 8\n.cfi_restore rbp\n",
            $last,
            "\n.cfi_restore_state"
        )
    };
}

macro_rules! call_then_after {
    () => {
        concat!(
            "call [r11]
            mov [rbp - {frame} + {result}], rax
            mov [rbp - {frame} + {result} + 8], rdx
            mov r11, [rbp - {frame} + {hook}]
            lea rdi, [rbp - {frame}]
            call [r11 + {after}]
            mov rdx, [rbp - {frame} + {result} + 8]
            mov rax, [rbp - {frame} + {result}]\n",
            close_frame!("ret")
        )
    };
}

pub(super) use {close_frame, open_frame, restore_arguments};

/// While the thread is in a context: calls the real function, then `after`. Else jumps to it.
#[unsafe(naked)]
pub unsafe extern "C" fn observe() {
    naked_asm!(
        ".cfi_startproc",
        "mov r10, qword ptr [rip + gputrack_local@GOTTPOFF]",
        "cmp byte ptr fs:[r10], 0",
        "je 2f",
        "mov r10, [rsp]",
        "sub r10, [rip + {unobserved}]",
        "cmp r10, [rip + {unobserved} + 8]",
        "jae 3f",
        "2: jmp [r11]",
        "3:",
        open_frame!(),
        call_then_after!(),
        ".cfi_endproc",
        unobserved = sym UNOBSERVED_CALLERS,
        frame = const FRAME, below = const 0, hook = const HOOK, extra = const EXTRA,
        result = const RESULT, after = const AFTER,
    )
}

/// Calls `before`. Then jumps to the real function, or calls it and then `after`.
#[unsafe(naked)]
pub unsafe extern "C" fn surround() {
    naked_asm!(
        ".cfi_startproc",
        open_frame!(),
        "lea rdi, [rbp - {frame}]",
        "call [r11 + {before}]",
        "test al, al",
        restore_arguments!(),
        "jnz 2f",
        close_frame!("jmp [r11]"),
        "2:",
        call_then_after!(),
        ".cfi_endproc",
        frame = const FRAME, below = const 0, hook = const HOOK, extra = const EXTRA,
        result = const RESULT, before = const BEFORE, after = const AFTER,
    )
}

/// Has the hook's resolver fill it in, and starts over at r10.
#[unsafe(naked)]
pub unsafe extern "C" fn resolve() {
    naked_asm!(
        ".cfi_startproc",
        open_frame!(),
        "mov [rbp - {frame} + {result}], r10",
        "mov rdi, r11",
        "call [r11 + {entry}]",
        "mov r10, [rbp - {frame} + {result}]",
        restore_arguments!(),
        close_frame!("jmp r10"),
        ".cfi_endproc",
        entry = const ENTRY,
        frame = const FRAME, below = const 0, hook = const HOOK, extra = const EXTRA,
        result = const RESULT,
    )
}

/// Takes an allocation's size off the thread's count, which is at `fs:[r11 + {to_next_mark}]`.
macro_rules! count_down {
    (first) => {
        "sub fs:[r11 + {to_next_mark}], rdi"
    };
    (second) => {
        "sub fs:[r11 + {to_next_mark}], rsi"
    };
    (third) => {
        "sub fs:[r11 + {to_next_mark}], rdx"
    };
    (product) => {
        "mov rax, rdi\nimul rax, rsi\nsub fs:[r11 + {to_next_mark}], rax"
    };
}

/// The body of an exported function that enters `$hook` through `observe` or `surround`. With
/// `sample`, and the argument that is its size, it is `observe` while the thread is in a context
/// and `surround` when a heap sample is due.
macro_rules! hook_body {
    ($hook:path, sample $size:ident) => {
        $crate::arch::entry::hook_body!(@ $hook, observe,
            concat!(
                "mov r11, qword ptr [rip + gputrack_local@GOTTPOFF]
                cmp byte ptr fs:[r11], 0
                jne 4f\n",
                $crate::arch::entry::count_down!($size),
                "\njb 5f
                jmp r10
                5: lea r11, [rip + {hook}]
                jmp {surround}"
            ),
            surround = sym $crate::arch::entry::surround,
            to_next_mark = const $crate::arch::in_local::TO_NEXT_MARK,
        )
    };
    ($hook:path, observe) => {
        // The common case, a thread outside any GPU call, is decided here.
        $crate::arch::entry::hook_body!(@ $hook, observe,
            "mov r11, qword ptr [rip + gputrack_local@GOTTPOFF]
            cmp byte ptr fs:[r11], 0
            jne 4f
            jmp r10")
    };
    ($hook:path, surround) => {
        $crate::arch::entry::hook_body!(@ $hook, surround, "")
    };
    (@ $hook:path, $entry:ident, $shortcut:expr $(, $($operands:tt)*)?) => {
        std::arch::naked_asm!(
            // A way through that fits one cache line saves a cycle, of the few that it takes.
            ".p2align 6",
            ".cfi_startproc",
            "2: mov r10, [rip + {hook}]",
            "test r10, r10",
            "jz 3f",
            $shortcut,
            "4: lea r11, [rip + {hook}]",
            "jmp {entry}",
            "3: lea r11, [rip + {hook}]",
            "lea r10, [rip + 2b]",
            "jmp {resolve}",
            ".cfi_endproc",
            hook = sym $hook,
            entry = sym $crate::arch::entry::$entry,
            resolve = sym $crate::arch::entry::resolve,
            $($($operands)*)?
        )
    };
}

/// The body of `free`. It makes a cell of the address with `scale` and `shift`, and reads two
/// filters of bytes: `young` by the cell's low 16 bits, and then `old` by `mask`. If both are 0 it
/// jumps to the function in `next`, and else to `tracked`, with its return address as a second argument.
macro_rules! free_body {
    ($($operands:tt)*) => {
        std::arch::naked_asm!(
            ".p2align 6",
            ".cfi_startproc",
            "imul rax, rdi, {scale}",
            "shr rax, {shift}",
            "movzx ecx, ax",
            "lea rdx, [rip + {young} + {to_young}]",
            "cmp byte ptr [rdx + rcx], 0",
            "jne 2f",
            "and eax, {mask}",
            "lea rdx, [rip + {old} + {to_old}]",
            "cmp byte ptr [rdx + rax], 0",
            "jne 2f",
            "jmp [rip + {next}]",
            "2: mov rsi, [rsp]",
            "jmp {tracked}",
            ".cfi_endproc",
            $($operands)*
        )
    };
}

/// The body of a function of two integers. It jumps to `$target`, with its caller's instruction, stack
/// and frame pointers as three more.
macro_rules! with_caller_body {
    ($target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "mov rdx, [rsp]",
            "lea rcx, [rsp + 8]",
            "mov r8, rbp",
            "jmp {}",
            ".cfi_endproc",
            sym $target,
        )
    };
}

/// The body of an exported IFUNC called `$name`, whose resolver is `$resolver`.
macro_rules! ifunc_body {
    ($name:literal, $resolver:path) => {
        std::arch::naked_asm!(concat!(".type ", $name, ", @gnu_indirect_function"), "jmp {}", sym $resolver)
    };
}

pub(crate) use {count_down, free_body, hook_body, ifunc_body, with_caller_body};
