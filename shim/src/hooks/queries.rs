//! What the pytest plugin asks. These are not offered: the plugin comes with its own shim.
//!
//! An answer is written only if it fits. Its length is returned in any case, or -1 if nothing is
//! being recorded.

use crate::record::{holders, ledger, live};
use crate::sys::{guarded, on_side_stack};
use crate::{python, settings};
use gputrack_ledger::SiteId;
use std::slice;

/// # Safety
/// `out` must have room for `room` items.
unsafe fn answer<T: Copy>(out: *mut T, room: usize, ask: impl FnOnce() -> Option<Vec<T>>) -> isize {
    let write = || {
        let items = settings::get().and_then(|_| ask())?;
        if items.len() <= room {
            // SAFETY: the caller's promise.
            unsafe { out.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        }
        Some(items.len() as isize)
    };
    guarded(|| on_side_stack(write)?).unwrap_or(-1)
}

#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn gputrack_calls() -> u64 {
    guarded(|| Some(ledger::process_calls())).unwrap_or(0)
}

/// Each site's level.
#[cfg_attr(not(test), unsafe(no_mangle))]
unsafe extern "C" fn gputrack_levels(out: *mut u64, room: usize) -> isize {
    // SAFETY: the plugin passes an array and its length.
    unsafe { answer(out, room, live::levels) }
}

/// What these sites are, as JSON.
#[cfg_attr(not(test), unsafe(no_mangle))]
unsafe extern "C" fn gputrack_describe_sites(
    sites: *const SiteId,
    count: usize,
    with_stacks: bool,
    out: *mut u8,
    room: usize,
) -> isize {
    // SAFETY: the plugin passes two arrays and their lengths.
    unsafe {
        let sites = slice::from_raw_parts(sites, count);
        answer(out, room, || serde_json::to_vec(&live::describe(sites, with_stacks)?).ok())
    }
}

#[cfg_attr(not(test), unsafe(no_mangle))]
unsafe extern "C" fn gputrack_renew_stacks(sites: *const SiteId, count: usize) {
    // SAFETY: the plugin passes an array and its length.
    let sites = unsafe { slice::from_raw_parts(sites, count) };
    guarded(|| on_side_stack(|| live::renew_stacks(sites))?);
}

/// It must be called with the GIL held.
#[cfg_attr(not(test), unsafe(no_mangle))]
unsafe extern "C" fn gputrack_find_holders(sites: *const SiteId, count: usize) {
    // SAFETY: the plugin passes an array and its length, and keeps the GIL.
    unsafe {
        let sites = slice::from_raw_parts(sites, count);
        python::pause_now(&mut |paused| holders::search_sites(paused, sites));
    }
}
