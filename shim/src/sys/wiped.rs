//! Statics that are zero again in a forked child.
//!
//! All that the shim knows of one process's calls lives in these, locks included. So a child starts
//! clean whatever other threads were doing, and no hook has to ask whether there was a fork.

use super::pages;
use crate::arch::MAX_PAGE;
use bytemuck::Zeroable;
use rustix::mm::{self, Advice, MapFlags};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The padding keeps other statics off the value's pages.
#[repr(C)]
pub struct Wiped<T> {
    before: [u8; MAX_PAGE],
    value: T,
    after: [u8; MAX_PAGE],
}

/// The start and length of each enlisted value's pages.
static ENLISTED: [[AtomicUsize; 2]; 16] = [const { [const { AtomicUsize::new(0) }; 2] }; 16];
static COUNT: AtomicUsize = AtomicUsize::new(0);

impl<T: Zeroable> Wiped<T> {
    pub const fn new() -> Self {
        // SAFETY: the padding is bytes, and `T` is `Zeroable`.
        unsafe { MaybeUninit::zeroed().assume_init() }
    }

    /// Asks the kernel to do the wiping. Called once for each, at start-up.
    pub fn enlist(&'static self) {
        let start = &raw const self.value as usize & !(MAX_PAGE - 1);
        let length = (&raw const self.after as usize).next_multiple_of(MAX_PAGE) - start;
        let [place, size] = &ENLISTED[COUNT.fetch_add(1, Relaxed)];
        place.store(start, Relaxed);
        size.store(length, Relaxed);
        // SAFETY: the pages hold only the value and its padding, for which zero is valid.
        let _ = unsafe { mm::madvise(start as *mut _, length, Advice::LinuxWipeOnFork) };
    }
}

/// Does the wiping in a child of a kernel older than 4.14, which can't.
pub fn wipe_again() {
    for [start, length] in &ENLISTED[..COUNT.load(Relaxed)] {
        let (start, length) = (start.load(Relaxed) as *mut _, length.load(Relaxed));
        // SAFETY: as in `enlist`; the child has one thread, and it is in no hook.
        let _ = unsafe {
            mm::mmap_anonymous(
                start,
                length,
                pages::READ_WRITE,
                MapFlags::PRIVATE | MapFlags::FIXED,
            )
        };
    }
}

impl<T> std::ops::Deref for Wiped<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}
