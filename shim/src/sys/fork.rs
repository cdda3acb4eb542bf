//! A forked child starts with none of its parent's recording, and never writes to its ledger.
//!
//! A signal handler can fork while its thread is in the middle of the shim, and the child then
//! returns there. So the state is cleared only once the thread is outside: at once where it is, and
//! otherwise when it next comes in. Until then it works on a copy that nobody will read.

use super::local::local;
use super::{pages, process, status, sync};
use crate::arch::MAX_PAGE;
use bytemuck::Zeroable;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// A static that is zero again in a forked child, locks included.
#[repr(C)]
pub struct PerProcess<T> {
    /// The padding keeps other statics off the value's pages.
    before: [u8; MAX_PAGE],
    value: T,
    after: [u8; MAX_PAGE],
}

/// More than a full ledger has extents.
const MOST_RANGES: usize = 256;

/// Stretches of whole pages, each as its start and its length.
struct PageRanges([[AtomicUsize; 2]; MOST_RANGES]);

static STATICS: PageRanges = PageRanges::new();
static SHARED: PageRanges = PageRanges::new();

/// The process that this memory belongs to; 0 where its fork ran no handler.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// How many threads are in `_Fork`, and how many of the shim's are taking libc's locks.
static FORKING: AtomicU32 = AtomicU32::new(0);
static IN_LIBC: AtomicU32 = AtomicU32::new(0);

impl PageRanges {
    const fn new() -> Self {
        Self([const { [const { AtomicUsize::new(0) }; 2] }; MOST_RANGES])
    }

    fn add(&self, pages: Range<usize>) {
        let claim = |[start, _]: &&[AtomicUsize; 2]| {
            start.compare_exchange(0, pages.start, Relaxed, Relaxed).is_ok()
        };
        let [_, length] = self.0.iter().find(claim).expect("there is room for every extent");
        length.store(pages.len(), Release);
    }

    fn listed(&self) -> impl Iterator<Item = &[AtomicUsize; 2]> {
        self.0.iter().take_while(|[start, _]| start.load(Relaxed) != 0)
    }

    fn zero(&self) {
        for [start, length] in self.listed() {
            // SAFETY: they hold values for which zero is valid, and that are only reached through
            // atomics, locks and raw pointers.
            unsafe { pages::replace_with_zeros(start.load(Relaxed), length.load(Acquire)) };
        }
    }
}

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

/// Has a child see zeros in place of a shared mapping, which must stay for good.
pub fn keep_from_children(mapping: Range<usize>) {
    SHARED.add(mapping);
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
}

pub fn after_bare_fork_in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

/// The first thing to do in a child.
pub extern "C" fn in_child() {
    FORKING.store(0, Relaxed);
    IN_LIBC.store(0, Relaxed);
    status::mark_forked();
    if local().busy.get() {
        return SHARED.zero();
    }
    super::errno::keeping_errno(catch_up);
    claim_ownership();
}

/// Clears what the process and this thread have from before a fork. The thread must hold nothing
/// of the shim's.
#[cold]
pub fn catch_up() {
    fn clear() {
        SHARED.zero();
        SHARED.listed().flatten().for_each(|word| word.store(0, Relaxed));
        STATICS.zero();
        OWNER.store(0, Relaxed);
    }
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
