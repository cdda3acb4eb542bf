//! A thread's signal mask and stack, asked of the kernel itself.

use super::errno::keeping_errno;
use super::sandbox;
use rustix::process::{Resource, getrlimit};

/// Gives the mask as it was.
pub fn set_mask(mask: u64) -> u64 {
    let (call, mut old) = (libc::SYS_rt_sigprocmask, 0u64);
    // SAFETY: both masks are the eight bytes that the kernel uses.
    unsafe { libc::syscall(call, libc::SIG_SETMASK, &raw const mask, &raw mut old, 8usize) };
    old
}

pub fn is_on_signal_stack() -> bool {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    if sandbox::allows(&[libc::SYS_sigaltstack]) {
        // SAFETY: it only fills in `stack`.
        keeping_errno(|| unsafe { libc::syscall(libc::SYS_sigaltstack, 0usize, &raw mut stack) });
    }
    stack.ss_flags & libc::SS_ONSTACK != 0
}

/// Takes back a blocked signal that the shim's own write raised, before it can kill the program.
pub fn discard_pending(signal: i32) {
    let (set, now) = (1u64 << (signal - 1), libc::timespec { tv_sec: 0, tv_nsec: 0 });
    if !sandbox::allows(&[libc::SYS_rt_sigtimedwait]) {
        return;
    }
    // SAFETY: both pointers are to live values of the types that the kernel expects.
    keeping_errno(|| unsafe {
        libc::syscall(libc::SYS_rt_sigtimedwait, &raw const set, 0usize, &raw const now, 8usize)
    });
}

/// After writing a file, perhaps under a limit on file size.
pub fn discard_pending_size_signal() {
    if sandbox::allows(&[libc::SYS_prlimit64]) && getrlimit(Resource::Fsize).current.is_some() {
        discard_pending(libc::SIGXFSZ);
    }
}
