//! The one wrapper for every GPU function, whatever its signature.

use super::entry::{close_frame, open_frame, restore_arguments};
use crate::arch::fast_path::trampoline_body;
use crate::arch::offsets::{AFTER, BEFORE, EXTRA, FRAME, HOOK, RESULT};
use crate::arch::{FastPath, Frame, Hook, MAX_STACK_ARGUMENTS, in_local, shard};
use std::mem::offset_of;

/// An upper bound on the trampoline's length.
pub const LENGTH: usize = 1024;

/// Puts the address of the thread's variables in x10.
macro_rules! find_local {
    () => {
        "mrs x10, tpidr_el0
        adrp x11, :gottprel:gputrack_local
        ldr x11, [x11, :gottprel_lo12:gputrack_local]
        add x10, x10, x11"
    };
}

/// Jumps to a plain function that is called inside another call, or in standby. Or else it leaves the
/// function's bytes of stack arguments in x9, which are 0 unless it is plain.
macro_rules! pass_if_unwatched {
    () => {
        "ldrh w9, [x17, {plain_stack_bytes}]
        cbz w9, 2f
        ldr x16, [x17]
        ldr w11, [x10, {skips}]
        subs w11, w11, 1
        b.ge 24f
        ldr x11, [x10, {base}]
        cmp sp, x11
        b.hs 2f
        ldr x11, [x10, {lowest_sp}]
        cmp sp, x11
        b.lo 2f
        br x16
        24: str w11, [x10, {skips}]
        br x16
        2:"
    };
}

/// Adds one to the count at an address, and leaves the old one in x14.
macro_rules! count {
    (alone $at:literal) => {
        concat!("ldr x14, [", $at, "]\nadd x15, x14, 1\nstr x15, [", $at, "]")
    };
    (shared $at:literal) => {
        concat!(
            "1: ldxr x14, [",
            $at,
            "]\nadd x15, x14, 1\nstxr w16, x15, [",
            $at,
            "]\ncbnz w16, 1b"
        )
    };
}

/// Counts a plain call. Or else it jumps to `7`.
macro_rules! begin_plainly {
    () => {
        concat!(
            "cbz w9, 7f
            ldrb w11, [x10]
            ldrb w12, [x10, {busy}]
            orr w11, w11, w12
            cbnz w11, 7f
            mov w11, 1
            strb w11, [x10, {busy}]
            ldr x11, [x10, {ceiling}]
            cmp x29, x11
            b.hs 6f
            ldr x11, [x10, {lowest_sp}]
            cmp x29, x11
            b.lo 6f
            ldr x11, [x10, {gate}]
            ldr w11, [x11]
            ldr w12, [x10, {forks}]
            add w12, w12, 1
            add x13, x17, {stamp}
            ldar w13, [x13]
            cmp w12, w11
            ccmp w12, w13, 0, eq
            b.ne 6f
            ldr x11, [x10, {calls}]
            ldr x12, [x10, {next_sample}]
            cmp x11, x12
            b.hs 6f
            add x11, x11, 1
            str x11, [x10, {calls}]

            ldr x11, [x10, {shard}]
            ldrh w12, [x17, {source}]
            add x13, x11, x12, lsl 3
            add x13, x13, {of_sources}
            add x11, x11, {total}
            ldrb w14, [x10, {is_shard_shared}]
            cbnz w14, 8f\n",
            count!(alone "x13"),
            "\n",
            count!(alone "x11"),
            "\n22: add x11, x11, w14, uxtb 1
            strh w12, [x11, {recent} - {total}]

            sub x11, x29, {frame}
            str x9, [x11, {stack_bytes}]
            ldr x11, [x29]
            str x11, [x10, {caller_fp}]
            str x30, [x10, {return_address}]
            str x17, [x10, {pending_hook}]
            str x29, [x10, {base}]
            mov w11, 1
            strb w11, [x10, {is_pending}]
            strb w11, [x10]
            strb wzr, [x10, {busy}]"
        )
    };
}

/// Returns, if the call never got a context. A signal handler could give it one at any moment, and
/// the exclusive store fails if one has run since the load.
macro_rules! end_plainly {
    () => {
        concat!(
            find_local!(),
            "\nldr x11, [x10, {base}]
            cmp x29, x11
            b.ne 5f
            add x11, x10, {is_pending}
            1: ldxrb w12, [x11]
            stxrb w13, wzr, [x11]
            cbnz w13, 1b
            cbz w12, 5f
            str xzr, [x10, {base}]
            strb wzr, [x10]\n",
            close_frame!("ret"),
            "\n5:"
        )
    };
}

/// Takes a hook in x17. Its `before` is an [`Enter`](crate::arch::Enter). That and `after` are left
/// out where the [`FastPath`] will do.
///
/// The return address is left alone and the frame has unwind information, so exceptions and
/// thread cancellation pass through; the personality routine hears of them.
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline() {
    trampoline_body!(
        ".cfi_startproc",
        ".cfi_personality 0x9b, {personality}",
        "bti c",
        find_local!(),
        pass_if_unwatched!(),
        open_frame!(),
        begin_plainly!(),
        "3: cbz x9, 4f",
        "ldr q16, [x29, x9]",
        "sub x9, x9, 16",
        "str q16, [sp, x9]",
        "b 3b",
        "4:",
        restore_arguments!(),
        "ldr x16, [x17]",
        "blr x16",
        end_plainly!(),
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
        "6: strb wzr, [x10, {busy}]",
        "7: stp q0, q1, [sp]",
        "stp q2, q3, [sp, 32]",
        "stp q4, q5, [sp, 64]",
        "stp q6, q7, [sp, 96]",
        "sub x0, x29, {frame}",
        "ldr x16, [x17, {before}]",
        "blr x16",
        "ldp q0, q1, [sp]",
        "ldp q2, q3, [sp, 32]",
        "ldp q4, q5, [sp, 64]",
        "ldp q6, q7, [sp, 96]",
        "mov x9, x0",
        "tbz x9, 63, 3b",
        restore_arguments!(),
        "ldr x16, [x17]",
        close_frame!("br x16"),
        "8:",
        count!(shared "x13"),
        count!(shared "x11"),
        "b 22b",
        ".cfi_endproc",
    )
}
