//! The code that is put in the process.
//!
//! A borrowed thread enters it as if a signal had come. It saves the registers, the signal mask and
//! `errno`, starts a thread, puts them all back, and returns to where it was stopped. So it needs no
//! tracer to finish. The new thread loads the shim and calls it, or leaves the loader's complaint as
//! the target of a link.

use super::modules::Modules;
use anyhow::{Context, Result};
use gputrack_ledger::files::{ATTACHED_SHIM, LOADER_ERROR};

/// Below the stack pointer, which the interrupted function may be using.
pub const RED_ZONE: u64 = 128;

/// Their addresses follow the code in this order, and then the two paths.
const FUNCTIONS: [&str; 6] =
    ["__errno_location", "pthread_create", "pthread_detach", "dlopen", "dlsym", "dlerror"];
const LONGEST_PATH: usize = 64;

std::arch::global_asm!(
    ".pushsection .rodata",
    ".globl gputrack_stub, gputrack_stub_end",
    ".hidden gputrack_stub, gputrack_stub_end",
    "gputrack_stub:",
    "pushfq",
    ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, r12, rbp",
    "push \\register",
    ".endr",
    "mov rbp, rsp",
    "cld",
    "sub rsp, 4096",
    "and rsp, -64",
    // XSAVE leaves most of its header as it was, and XRSTOR wants zeros there.
    "lea rdi, [rsp + 512]",
    "mov ecx, 64",
    "xor eax, eax",
    "rep stosb",
    "mov eax, {state}",
    "xor edx, edx",
    "xsave64 [rsp]",
    // The new thread inherits the mask, and must take none of the program's signals.
    "mov rax, {signals}",
    "mov [rbp - 8], rax",
    "lea rsi, [rbp - 8]",
    "lea rdx, [rbp - 16]",
    "call 3f",
    "call [rip + 6f]",
    "mov rbx, rax",
    "mov r12d, [rbx]",
    "lea rdi, [rbp - 8]",
    "xor esi, esi",
    "lea rdx, [rip + 4f]",
    "xor ecx, ecx",
    "call [rip + 6f + 8]",
    "mov [rbx], r12d",
    "lea rsi, [rbp - 16]",
    "xor edx, edx",
    "call 3f",
    "mov eax, {state}",
    "xor edx, edx",
    "xrstor64 [rsp]",
    "mov rsp, rbp",
    ".irp register, rbp, r12, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax",
    "pop \\register",
    ".endr",
    "popfq",
    "ret {red_zone}",
    // Sets the mask.
    "3: mov eax, {sigprocmask}",
    "mov edi, {set_mask}",
    "mov r10d, 8",
    "syscall",
    "ret",
    // The new thread.
    "4: push rax",
    "mov rdi, fs:[0]",
    "call [rip + 6f + 16]",
    "lea rdi, [rip + 6f + 48 + {longest_path}]",
    "mov esi, {mode}",
    "call [rip + 6f + 24]",
    "test rax, rax",
    "jz 5f",
    "mov rdi, rax",
    "lea rsi, [rip + 7f]",
    "call [rip + 6f + 32]",
    "test rax, rax",
    "jz 5f",
    "pop rcx",
    "jmp rax",
    "5: call [rip + 6f + 40]",
    "mov rdi, rax",
    "lea rsi, [rip + 6f + 48]",
    "mov eax, {symlink}",
    "syscall",
    "pop rax",
    "ret",
    "7: .asciz \"gputrack_attach\"",
    "6:",
    "gputrack_stub_end:",
    ".popsection",
    // x87, SSE, AVX, AVX-512 and APX, which take under 3 KB.
    state = const 0x8_00e7,
    // All but glibc's own two: `setuid` waits for every thread to take one.
    signals = const !(3i64 << 31),
    red_zone = const RED_ZONE,
    sigprocmask = const libc::SYS_rt_sigprocmask,
    set_mask = const libc::SIG_SETMASK,
    symlink = const libc::SYS_symlink,
    // Libraries that are loaded later then find the shim's `__gmon_start__`.
    mode = const libc::RTLD_NOW | libc::RTLD_GLOBAL,
    longest_path = const LONGEST_PATH,
);

fn code() -> &'static [u8] {
    unsafe extern "C" {
        static gputrack_stub: u8;
        static gputrack_stub_end: u8;
    }
    let (start, end) = (&raw const gputrack_stub, &raw const gputrack_stub_end);
    // SAFETY: the two labels are around the bytes above.
    unsafe { std::slice::from_raw_parts(start, end as usize - start as usize) }
}

/// `folder` is where the process finds the shim.
pub fn assemble(modules: &Modules, folder: &str) -> Result<Vec<u8>> {
    let mut stub = code().to_vec();
    for name in FUNCTIONS {
        let address = modules.glibc.iter().find_map(|library| library.functions.get(name));
        let why = || format!("it has no {name} of glibc's, as a static program or one for musl");
        stub.extend(address.with_context(why)?.to_ne_bytes());
    }
    let error = format!("{folder}/{LOADER_ERROR}");
    stub.extend(format!("{error:\0<LONGEST_PATH$}{folder}/{ATTACHED_SHIM}\0").bytes());
    Ok(stub)
}
