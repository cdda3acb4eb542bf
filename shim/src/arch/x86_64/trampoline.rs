//! The one wrapper for every GPU function, whatever its signature.

use super::entry::{close_frame, open_frame, restore_arguments};
use crate::arch::fast_path::trampoline_body;
use crate::arch::offsets::{AFTER, BEFORE, EXTRA, FRAME, HOOK, RESULT};
use crate::arch::{FastPath, Frame, Hook, MAX_STACK_ARGUMENTS, in_local, shard};
use std::mem::offset_of;

/// An upper bound on the trampoline's length.
pub const LENGTH: usize = 1536;

/// Copies 128 bytes of stack arguments.
macro_rules! copy {
    ($offset:literal) => {
        concat!(
            ".irp n,8,9,10,11,12,13,14,15\nmovups xmm\\n, [rbp + 16 + ",
            $offset,
            " + 16 * (\\n - 8)]\n.endr\n",
            ".irp n,8,9,10,11,12,13,14,15\nmovups [rsp + ",
            $offset,
            " + 16 * (\\n - 8)], xmm\\n\n.endr",
        )
    };
}

/// Jumps to a plain function that is called inside another call, or in standby. The thread's variables
/// are at r10.
macro_rules! pass_if_unwatched {
    () => {
        "cmp word ptr [r11 + {plain_stack_bytes}], 0
        je 2f
        cmp dword ptr fs:[r10 + {skips}], 0
        jg 24f
        cmp rsp, fs:[r10 + {base}]
        jae 2f
        cmp rsp, fs:[r10 + {lowest_sp}]
        jb 2f
        jmp [r11]
        24: dec dword ptr fs:[r10 + {skips}]
        jmp [r11]
        2:"
    };
}

/// Counts a plain call, and leaves its bytes of stack arguments in r10. Or else it jumps to `7`.
macro_rules! begin_plainly {
    () => {
        "movzx edx, word ptr [r11 + {plain_stack_bytes}]
        test edx, edx
        jz 7f
        movzx ecx, byte ptr fs:[r10]
        or cl, fs:[r10 + {busy}]
        jnz 7f
        mov byte ptr fs:[r10 + {busy}], 1
        cmp rbp, fs:[r10 + {ceiling}]
        jae 6f
        cmp rbp, fs:[r10 + {lowest_sp}]
        jb 6f
        mov rsi, fs:[r10 + {gate}]
        mov edi, fs:[r10 + {forks}]
        inc edi
        cmp edi, [rsi]
        jne 6f
        cmp edi, [r11 + {stamp}]
        jne 6f
        mov rsi, fs:[r10 + {calls}]
        cmp rsi, fs:[r10 + {next_sample}]
        jae 6f
        inc rsi
        mov fs:[r10 + {calls}], rsi

        mov rsi, fs:[r10 + {shard}]
        movzx edi, word ptr [r11 + {source}]
        cmp byte ptr fs:[r10 + {is_shard_shared}], 0
        jne 8f
        inc qword ptr [rsi + {of_sources} + 8 * rdi]
        mov rcx, [rsi + {total}]
        lea r8, [rcx + 1]
        mov [rsi + {total}], r8
        2: movzx ecx, cl
        mov [rsi + {recent} + 2 * rcx], di

        mov [rbp - {frame} + {stack_bytes}], rdx
        mov rsi, [rbp]
        mov rdi, [rbp + 8]
        mov fs:[r10 + {caller_fp}], rsi
        mov fs:[r10 + {return_address}], rdi
        mov fs:[r10 + {pending_hook}], r11
        mov fs:[r10 + {base}], rbp
        mov byte ptr fs:[r10 + {is_pending}], 1
        mov byte ptr fs:[r10], 1
        mov byte ptr fs:[r10 + {busy}], 0
        mov r10, rdx"
    };
}

/// Returns, if the call never got a context. A signal handler could give it one at any moment, so
/// one instruction both asks and withdraws it.
macro_rules! end_plainly {
    () => {
        concat!(
            "mov r10, qword ptr [rip + gputrack_local@GOTTPOFF]
            cmp rbp, fs:[r10 + {base}]
            jne 5f
            shr byte ptr fs:[r10 + {is_pending}], 1
            jnc 5f
            mov qword ptr fs:[r10 + {base}], 0
            mov byte ptr fs:[r10], 0\n",
            close_frame!("ret"),
            "\n5:"
        )
    };
}

/// Takes a hook in r11. Its `before` is an [`Enter`](crate::arch::Enter). That and `after` are left
/// out where the [`FastPath`] will do.
///
/// The return address is left alone and the frame has unwind information, so exceptions and
/// thread cancellation pass through; the personality routine hears of them.
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline() {
    trampoline_body!(
        ".p2align 6",
        ".cfi_startproc",
        ".cfi_personality 0x9b, {personality}",
        "mov r10, qword ptr [rip + gputrack_local@GOTTPOFF]",
        pass_if_unwatched!(),
        open_frame!(),
        begin_plainly!(),
        // The two usual sizes are copied without a loop, whose stores would hold up its loads.
        "3: cmp r10, 256",
        "jne 9f",
        "22:",
        copy!(128),
        copy!(0),
        "4:",
        restore_arguments!(),
        "call [r11]",
        end_plainly!(),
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
        "6: mov byte ptr fs:[r10 + {busy}], 0",
        "7:",
        ".irp n,0,1,2,3,4,5,6,7",
        "movups [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "lea rdi, [rbp - {frame}]",
        "call [r11 + {before}]",
        ".irp n,0,1,2,3,4,5,6,7",
        "movups xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "mov r10, rax",
        "test rax, rax",
        "jns 3b",
        restore_arguments!(),
        close_frame!("jmp [r11]"),
        "8: lock inc qword ptr [rsi + {of_sources} + 8 * rdi]",
        "mov ecx, 1",
        "lock xadd [rsi + {total}], rcx",
        "jmp 2b",
        "9: cmp r10, 512",
        "jne 23f",
        copy!(384),
        copy!(256),
        "jmp 22b",
        "23: test r10, r10",
        "jle 4b",
        "movups xmm8, [rbp + r10]",
        "movups [rsp + r10 - 16], xmm8",
        "sub r10, 16",
        "jmp 23b",
        ".cfi_endproc",
    )
}
