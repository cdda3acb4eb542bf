//! The system calls that the program's seccomp filters would kill it for.
//!
//! Recording needs the [`ESSENTIAL`] ones, and stops without them. Every other call is asked about
//! first. A filter on one thread is taken to hold for all.

use gputrack_ledger::seccomp::NUMBERS;
use libc::c_long;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub const ESSENTIAL: [c_long; 5] = [
    libc::SYS_mmap,
    libc::SYS_munmap,
    libc::SYS_mprotect,
    libc::SYS_futex,
    libc::SYS_rt_sigprocmask,
];

/// What libc, std and rustix may use to find, read, create and remove files.
#[rustfmt::skip]
const FILES: &[c_long] = &[
    libc::SYS_openat, libc::SYS_close, libc::SYS_fcntl, libc::SYS_lseek, libc::SYS_flock,
    libc::SYS_read, libc::SYS_pread64, libc::SYS_write, libc::SYS_pwrite64, libc::SYS_fallocate,
    libc::SYS_fstat, libc::SYS_newfstatat, libc::SYS_statx, libc::SYS_statfs, libc::SYS_fstatfs,
    libc::SYS_readlinkat, libc::SYS_getcwd, libc::SYS_mkdirat, libc::SYS_renameat,
    libc::SYS_symlinkat, libc::SYS_unlinkat, libc::SYS_madvise, libc::SYS_prlimit64,
    libc::SYS_getdents64, libc::SYS_getrandom,
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER_FORMS: &[c_long] = &[
    libc::SYS_open, libc::SYS_stat, libc::SYS_lstat, libc::SYS_readlink, libc::SYS_mkdir,
    libc::SYS_rename, libc::SYS_symlink, libc::SYS_unlink,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_FORMS: &[c_long] = &[];

/// What ordinary programs seldom call, so that a list of allowed calls may well lack it. The shim has
/// another way to do each.
const UNUSUAL: [c_long; 3] = [libc::SYS_membarrier, libc::SYS_mincore, libc::SYS_process_vm_readv];

static FORBIDDEN: [AtomicU64; NUMBERS as usize / 64] = [const { AtomicU64::new(0) }; 8];
static FORBIDS_ALL: AtomicBool = AtomicBool::new(false);

pub fn forbid(call: c_long) {
    FORBIDDEN[call as usize / 64].fetch_or(1 << (call % 64), SeqCst);
}

/// For a filter that can't be read, as one that came through `exec` can't.
pub fn forbid_unusual() {
    UNUSUAL.into_iter().for_each(forbid);
}

pub fn forbid_all() {
    FORBIDS_ALL.store(true, SeqCst);
}

pub fn allows_essentials() -> bool {
    !FORBIDS_ALL.load(SeqCst)
}

pub fn allows(calls: &[c_long]) -> bool {
    let is_allowed =
        |call: &c_long| FORBIDDEN[*call as usize / 64].load(SeqCst) >> (call % 64) & 1 == 0;
    allows_essentials() && calls.iter().all(is_allowed)
}

pub fn allows_files() -> bool {
    allows(FILES) && allows(OLDER_FORMS)
}

pub fn is_for_files(call: c_long) -> bool {
    FILES.contains(&call) || OLDER_FORMS.contains(&call)
}

/// The error of a call that was not tried.
pub fn require(is_allowed: bool) -> std::io::Result<()> {
    if is_allowed { Ok(()) } else { Err(std::io::Error::from_raw_os_error(libc::EPERM)) }
}
