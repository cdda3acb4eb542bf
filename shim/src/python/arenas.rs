//! Keeps what Python's small objects held until the search at exit.
//!
//! As Python shuts down it drops all objects, and many packages then skip the call that would release
//! a handle. If the handle's last copy went with an emptied arena, it would look lost.

use crate::sys::{keeping_errno, sandbox};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Before 3.10, and since.
const SIZES: [usize; 2] = [256 << 10, 1 << 20];
/// A program that embeds Python can go on for long afterwards.
const MOST_BYTES: usize = 256 << 20;

static KEPT: AtomicUsize = AtomicUsize::new(0);

/// For a range that is about to be unmapped.
pub fn keep_contents(start: usize, length: usize) -> Option<()> {
    let is_wanted = SIZES.contains(&length)
        && super::is_shutting_down()
        && crate::settings::get().is_some_and(|settings| !settings.options.no_scan)
        && sandbox::allows(&[libc::SYS_mremap])
        && KEPT.fetch_add(length, Relaxed) < MOST_BYTES;
    is_wanted.then(|| {
        let flags = libc::c_long::from(libc::MREMAP_MAYMOVE | libc::MREMAP_DONTUNMAP);
        // SAFETY: the program has given the pages up. They move to a new address, and their old
        // one stays mapped until the program's own call. A kernel before 5.7 refuses.
        keeping_errno(|| unsafe {
            libc::syscall(libc::SYS_mremap, start, length, length, flags, 0usize)
        });
    })
}
