//! The one wrapper for every GPU function, whatever its signature.

use super::entry::{close_frame, open_frame, restore_arguments};
use crate::arch::offsets::{AFTER, BEFORE, EXTRA, FRAME, HOOK, RESULT};
use crate::arch::{MAX_STACK_ARGUMENTS, PERSONALITY};
use std::arch::naked_asm;

/// An upper bound on the trampoline's length.
pub const LENGTH: usize = 1024;

/// Copies 128 bytes of stack arguments.
macro_rules! copy {
    ($offset:literal) => {
        concat!(
            ".irp n,0,1,2,3,4,5,6,7\nmovups xmm\\n, [rbp + 16 + ",
            $offset,
            " + 16 * \\n]\n.endr\n",
            ".irp n,0,1,2,3,4,5,6,7\nmovups [rsp + ",
            $offset,
            " + 16 * \\n], xmm\\n\n.endr",
        )
    };
}

/// Takes a hook in r11. Its `before` is an [`Enter`](crate::arch::Enter).
///
/// The return address is left alone and the frame has unwind information, so exceptions and
/// thread cancellation pass through; the personality routine hears of them.
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x9b, {personality}",
        open_frame!(),
        ".irp n,0,1,2,3,4,5,6,7",
        "movups [rsp + {copied} + 16 * \\n], xmm\\n",
        ".endr",
        "lea rdi, [rbp - {frame}]",
        "call [r11 + {before}]",
        "mov r10, rax",
        // The two usual sizes are copied without a loop, whose stores would hold up its loads.
        "cmp rax, 256",
        "je 5f",
        "cmp rax, 512",
        "jne 6f",
        copy!(384),
        copy!(256),
        "5:",
        copy!(128),
        copy!(0),
        "jmp 3f",
        "6: test rax, rax",
        "jle 3f",
        "2: movups xmm0, [rbp + rax]",
        "movups [rsp + rax - 16], xmm0",
        "sub rax, 16",
        "jg 2b",
        "3:",
        ".irp n,0,1,2,3,4,5,6,7",
        "movups xmm\\n, [rsp + {copied} + 16 * \\n]",
        ".endr",
        restore_arguments!(),
        "test r10, r10",
        "jns 4f",
        close_frame!("jmp [r11]"),
        "4: call [r11]",
        "mov [rbp - {frame} + {result}], rax",
        "mov [rbp - {frame} + {result} + 8], rdx",
        "movups [rsp], xmm0",
        "movups [rsp + 16], xmm1",
        "lea rdi, [rbp - {frame}]",
        "mov r11, [rbp - {frame} + {hook}]",
        "call [r11 + {after}]",
        "movups xmm0, [rsp]",
        "movups xmm1, [rsp + 16]",
        "mov rax, [rbp - {frame} + {result}]",
        "mov rdx, [rbp - {frame} + {result} + 8]",
        close_frame!("ret"),
        ".cfi_endproc",
        personality = sym PERSONALITY, before = const BEFORE, after = const AFTER,
        frame = const FRAME, below = const MAX_STACK_ARGUMENTS + 128, copied = const MAX_STACK_ARGUMENTS,
        hook = const HOOK, extra = const EXTRA, result = const RESULT,
    )
}
