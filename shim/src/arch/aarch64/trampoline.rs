//! The one wrapper for every GPU function, whatever its signature.

use super::entry::{close_frame, open_frame, restore_arguments};
use crate::arch::offsets::{AFTER, BEFORE, EXTRA, FRAME, HOOK, RESULT};
use crate::arch::{MAX_STACK_ARGUMENTS, PERSONALITY};
use std::arch::naked_asm;

/// An upper bound on the trampoline's length.
pub const LENGTH: usize = 320;

/// Takes a hook in x17. Its `before` is an [`Enter`](crate::arch::Enter).
///
/// The return address is left alone and the frame has unwind information, so exceptions and
/// thread cancellation pass through; the personality routine hears of them.
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x9b, {personality}",
        "bti c",
        open_frame!(),
        "stp q0, q1, [sp, {copied}]",
        "stp q2, q3, [sp, {copied} + 32]",
        "stp q4, q5, [sp, {copied} + 64]",
        "stp q6, q7, [sp, {copied} + 96]",
        "sub x0, x29, {frame}",
        "ldr x16, [x17, {before}]",
        "blr x16",
        "mov x9, x0",
        "cmp x0, 0",
        "b.le 3f",
        "2: ldr q0, [x29, x0]",
        "subs x0, x0, 16",
        "str q0, [sp, x0]",
        "b.gt 2b",
        "3: ldp q0, q1, [sp, {copied}]",
        "ldp q2, q3, [sp, {copied} + 32]",
        "ldp q4, q5, [sp, {copied} + 64]",
        "ldp q6, q7, [sp, {copied} + 96]",
        restore_arguments!(),
        "ldr x16, [x17]",
        "tbz x9, 63, 4f",
        close_frame!("br x16"),
        "4: blr x16",
        "stp x0, x1, [x29, -{frame} + {result}]",
        "stp q0, q1, [sp]",
        "stp q2, q3, [sp, 32]",
        "sub x0, x29, {frame}",
        "ldur x17, [x29, -{frame} + {hook}]",
        "ldr x16, [x17, {after}]",
        "blr x16",
        "ldp q0, q1, [sp]",
        "ldp q2, q3, [sp, 32]",
        "ldp x0, x1, [x29, -{frame} + {result}]",
        close_frame!("ret"),
        ".cfi_endproc",
        personality = sym PERSONALITY, before = const BEFORE, after = const AFTER,
        frame = const FRAME, below = const MAX_STACK_ARGUMENTS + 128, copied = const MAX_STACK_ARGUMENTS,
        hook = const HOOK, extra = const EXTRA, result = const RESULT,
    )
}
