//! The ways into a hook. Each takes the address of its [`Hook`](crate::arch::Hook) in x17.
//!
//! They pass on the eight integer argument registers and x8, and no more. The real function is
//! called from here, under a frame pointer, so that sanitizers' stack traces still reach its caller.

use crate::arch::UNOBSERVED_CALLERS;
use crate::arch::offsets::{AFTER, BEFORE, ENTRY, EXTRA, FRAME, HOOK, RESULT};
use std::arch::naked_asm;

/// Opens a [`Frame`](crate::arch::Frame) with the arguments in it, and `{below}` bytes under it.
macro_rules! open_frame {
    () => {
        "stp x29, x30, [sp, -16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov x29, sp
        .cfi_def_cfa_register x29
        sub sp, sp, {frame} + {below}
        stp x0, x1, [x29, -{frame}]
        stp x2, x3, [x29, -{frame} + 16]
        stp x4, x5, [x29, -{frame} + 32]
        stp x6, x7, [x29, -{frame} + 48]
        stur x17, [x29, -{frame} + {hook}]
        stur x8, [x29, -{frame} + {extra}]"
    };
}

macro_rules! restore_arguments {
    () => {
        "ldp x0, x1, [x29, -{frame}]
        ldp x2, x3, [x29, -{frame} + 16]
        ldp x4, x5, [x29, -{frame} + 32]
        ldp x6, x7, [x29, -{frame} + 48]
        ldur x17, [x29, -{frame} + {hook}]
        ldur x8, [x29, -{frame} + {extra}]"
    };
}

/// Closes the frame and runs `$last`; the code after that still has the frame.
macro_rules! close_frame {
    ($last:literal) => {
        concat!(
            ".cfi_remember_state
            mov sp, x29
            ldp x29, x30, [sp], 16
            .cfi_def_cfa sp, 0
            .cfi_restore x29
            .cfi_restore x30\n",
            $last,
            "\n.cfi_restore_state"
        )
    };
}

/// Calls the real function, which is in x16.
macro_rules! call_then_after {
    () => {
        concat!(
            "blr x16
            stp x0, x1, [x29, -{frame} + {result}]
            ldur x17, [x29, -{frame} + {hook}]
            ldr x16, [x17, {after}]
            sub x0, x29, {frame}
            blr x16
            ldp x0, x1, [x29, -{frame} + {result}]\n",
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
        "bti c",
        "ldr x16, [x17]",
        "mrs x10, tpidr_el0",
        "adrp x9, :gottprel:gputrack_local",
        "ldr x9, [x9, :gottprel_lo12:gputrack_local]",
        "ldrb w9, [x10, x9]",
        "cbz w9, 2f",
        "adrp x9, {unobserved}",
        "add x9, x9, :lo12:{unobserved}",
        "ldp x9, x10, [x9]",
        "sub x9, x30, x9",
        "cmp x9, x10",
        "b.hs 3f",
        "2: br x16",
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
        "bti c",
        open_frame!(),
        "ldr x16, [x17, {before}]",
        "sub x0, x29, {frame}",
        "blr x16",
        "tst w0, 0xff",
        restore_arguments!(),
        "ldr x16, [x17]",
        "b.ne 2f",
        close_frame!("br x16"),
        "2:",
        call_then_after!(),
        ".cfi_endproc",
        frame = const FRAME, below = const 0, hook = const HOOK, extra = const EXTRA,
        result = const RESULT, before = const BEFORE, after = const AFTER,
    )
}

/// Has the hook's resolver fill it in, and starts over at x16.
#[unsafe(naked)]
pub unsafe extern "C" fn resolve() {
    naked_asm!(
        ".cfi_startproc",
        open_frame!(),
        "stur x16, [x29, -{frame} + {result}]",
        "mov x0, x17",
        "ldr x16, [x17, {entry}]",
        "blr x16",
        "ldur x16, [x29, -{frame} + {result}]",
        restore_arguments!(),
        close_frame!("br x16"),
        ".cfi_endproc",
        entry = const ENTRY,
        frame = const FRAME, below = const 0, hook = const HOOK, extra = const EXTRA,
        result = const RESULT,
    )
}

/// Takes an allocation's size off the thread's count, which is in x9.
macro_rules! count_down {
    (first) => {
        "subs x9, x9, x0"
    };
    (second) => {
        "subs x9, x9, x1"
    };
    (third) => {
        "subs x9, x9, x2"
    };
    (product) => {
        "mul x11, x0, x1\nsubs x9, x9, x11"
    };
}

/// The body of an exported function that enters `$hook` through `observe` or `surround`. With
/// `sample`, and the argument that is its size, it is `observe` while the thread is in a context
/// and `surround` when a heap sample is due.
macro_rules! hook_body {
    ($hook:path, sample $size:ident) => {
        $crate::arch::entry::hook_body!(@ $hook, observe,
            concat!(
                "mrs x10, tpidr_el0
                adrp x9, :gottprel:gputrack_local
                ldr x9, [x9, :gottprel_lo12:gputrack_local]
                add x10, x10, x9
                ldrb w9, [x10]
                cbnz w9, 4f
                ldr x9, [x10, {to_next_mark}]\n",
                $crate::arch::entry::count_down!($size),
                "\nstr x9, [x10, {to_next_mark}]
                b.lo 5f
                br x16
                5: b {surround}"
            ),
            surround = sym $crate::arch::entry::surround,
            to_next_mark = const $crate::arch::in_local::TO_NEXT_MARK,
        )
    };
    ($hook:path, $entry:ident) => {
        $crate::arch::entry::hook_body!(@ $hook, $entry, "")
    };
    (@ $hook:path, $entry:ident, $shortcut:expr $(, $($operands:tt)*)?) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "2: bti c",
            "adrp x17, {hook}",
            "add x17, x17, :lo12:{hook}",
            // Whoever sees the real function must see the handlers too.
            "ldar x16, [x17]",
            "cbz x16, 3f",
            $shortcut,
            "4: b {entry}",
            "3: adr x16, 2b",
            "b {resolve}",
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
            ".cfi_startproc",
            "bti c",
            "movz x9, ({scale} & 0xffff)",
            "movk x9, ({scale} >> 16), lsl 16",
            "mul x9, x0, x9",
            "lsr x9, x9, {shift}",
            "adrp x10, {young} + {to_young}",
            "add x10, x10, :lo12:{young} + {to_young}",
            "add x10, x10, w9, uxth",
            "ldarb w10, [x10]",
            "cbnz w10, 2f",
            "and x9, x9, {mask}",
            "adrp x11, {old} + {to_old}",
            "add x11, x11, :lo12:{old} + {to_old}",
            "ldrb w11, [x11, x9]",
            "cbnz w11, 2f",
            "adrp x16, {next}",
            "ldr x16, [x16, :lo12:{next}]",
            "br x16",
            "2: mov x1, x30",
            "b {tracked}",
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
            "bti c",
            "mov x2, x30",
            "mov x3, sp",
            "mov x4, x29",
            "b {}",
            ".cfi_endproc",
            sym $target,
        )
    };
}

/// The body of an exported IFUNC called `$name`, whose resolver is `$resolver`.
macro_rules! ifunc_body {
    ($name:literal, $resolver:path) => {
        std::arch::naked_asm!(concat!(".type ", $name, ", @gnu_indirect_function"), "bti c", "b {}", sym $resolver)
    };
}

pub(crate) use {count_down, free_body, hook_body, ifunc_body, with_caller_body};
