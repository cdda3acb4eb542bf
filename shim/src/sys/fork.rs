//! A forked child starts with none of its parent's recording, and never writes to its ledger.
//!
//! A signal handler can fork while its thread is in the middle of the shim, and the child then
//! returns there. So the state is cleared only once the thread is outside: at once where it is, and
//! otherwise when it next comes in. Until then it works on a copy that nobody will read.

use super::local::local;
use super::page_ranges::PageRanges;
use super::{held_files, process, sandbox, shared_pages, status, sync};
use crate::arch::MAX_PAGE;
use bytemuck::Zeroable;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// A static that is zero again in a forked child, locks included.
#[repr(C)]
pub struct PerProcess<T> {
    /// The padding keeps other statics off the value's pages.
    before: [u8; MAX_PAGE],
    value: T,
    after: [u8; MAX_PAGE],
}

static STATICS: PageRanges = PageRanges::new();

/// The process that this memory belongs to; 0 where its fork ran no handler.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// How many threads are in `_Fork`, and how many of the shim's are taking libc's locks.
static FORKING: AtomicU32 = AtomicU32::new(0);
static IN_LIBC: AtomicU32 = AtomicU32::new(0);

impl<T: Zeroable> PerProcess<T> {
    /// Where the value is, for assembly.
    pub const OFFSET: usize = std::mem::offset_of!(Self, value);

    pub const fn new() -> Self {
        // SAFETY: the padding is bytes, and `T` is `Zeroable`.
        unsafe { MaybeUninit::zeroed().assume_init() }
    }

    /// To be called once for each, before its first change.
    pub fn register(&'static self) {
        let start = &raw const self.value as usize & !(MAX_PAGE - 1);
        STATICS.add(start..(&raw const self.after as usize).next_multiple_of(MAX_PAGE));
    }
}

impl<T> std::ops::Deref for PerProcess<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

/// Runs code that takes libc's locks, unless a child of `_Fork` could then find them held.
pub fn unless_forking<T>(work: impl FnOnce() -> T) -> Option<T> {
    IN_LIBC.fetch_add(1, SeqCst);
    let result = (FORKING.load(SeqCst) == 0).then(work);
    IN_LIBC.fetch_sub(1, SeqCst);
    result
}

/// The wait is a tenth of a second at most: the others may be waiting for a lock of this thread's.
pub fn before_bare_fork() {
    FORKING.fetch_add(1, SeqCst);
    (0..1000).take_while(|_| IN_LIBC.load(SeqCst) > 0).for_each(sync::pause);
    before();
}

pub fn after_bare_fork_in_parent() {
    FORKING.fetch_sub(1, SeqCst);
    in_parent();
}

/// The last thing to do before a fork.
pub extern "C" fn before() {
    if local().busy.get() && sandbox::allows(&[libc::SYS_mremap]) {
        shared_pages::copy_for_child();
    }
}

pub extern "C" fn in_parent() {
    shared_pages::discard_copy();
}

/// The first thing to do in a child.
pub extern "C" fn in_child() {
    FORKING.store(0, Relaxed);
    IN_LIBC.store(0, Relaxed);
    status::mark_forked();
    if !sandbox::allows_essentials() {
        return;
    }
    if local().busy.get() {
        return shared_pages::switch_to_copy();
    }
    // SAFETY: the thread is outside the shim.
    super::errno::keeping_errno(|| unsafe { catch_up() });
    claim_ownership();
}

/// Clears what the process and this thread have from before a fork.
///
/// # Safety
/// The thread must hold no lock, and borrow nothing, of the shim's.
#[cold]
pub(super) unsafe fn catch_up() {
    let clear = || {
        // SAFETY: the caller's promise. The child's other threads wait outside until this is done.
        unsafe {
            shared_pages::clear();
            STATICS.zero();
        }
        held_files::close_all();
        OWNER.store(0, Relaxed);
    };
    let local = local();
    let was_busy = local.busy.replace(true);
    let forks = status::restart_if_forked(clear);
    if local.forks.replace(forks) != forks {
        local.record.set(std::ptr::null());
        local.in_context.set(false);

        local.fast_path.close();
    }
    local.busy.set(was_busy);
}

pub fn claim_ownership() {
    OWNER.store(process::pid(), Relaxed);
}

pub fn owner() -> Option<u32> {
    Some(OWNER.load(Relaxed)).filter(|&pid| pid != 0)
}

/// A value that is held while the program runs, and that means nothing if that forks.
#[derive(Clone, Copy)]
pub struct UntilFork<T> {
    value: T,
    forks: u32,
}

impl<T> UntilFork<T> {
    #[inline(always)]
    pub fn new(value: T) -> Self {
        Self { value, forks: local().forks.get() }
    }

    /// To be called inside the re-entry guard, where the thread knows of every fork.
    #[inline(always)]
    pub fn get(self) -> Option<T> {
        (self.forks == local().forks.get()).then_some(self.value)
    }
}
