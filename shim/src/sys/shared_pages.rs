//! Keeps a forked child from writing to its parent's shared mappings.
//!
//! A signal handler can fork while its thread has borrowed a record in one. The child returns to
//! that code, which must find the record as it left it. So the pages are copied before the fork,
//! while the thread stands still, and the child gets the copy in their place.

use super::local::local;
use super::page_ranges::PageRanges;
use super::pages;
use rustix::mm::{MremapFlags, mremap_fixed};
use std::ops::Range;
use std::ptr::NonNull;

static SHARED: PageRanges = PageRanges::new();

/// The first page of a copy. The pages of the mappings follow it, in their order.
#[derive(Clone, Copy)]
struct Header {
    mappings: usize,
    length: usize,
    /// The copy for a fork that this one has interrupted.
    outer: *mut u8,
}

/// # Safety
/// The mapping must never be removed, and zero must be valid for all that is in it.
pub unsafe fn keep_from_children(mapping: Range<usize>) {
    SHARED.add(mapping);
}

pub(super) fn copy_for_child() -> Option<()> {
    let mappings = SHARED.iter().take_while(|range| !range.is_empty()).count();
    let ranges = || SHARED.iter().take(mappings);
    let length = pages::size() + ranges().map(|range| range.len()).sum::<usize>();
    let copy = pages::map(length)?.as_ptr();
    let words = ranges().flat_map(|range| range.step_by(size_of::<usize>()));
    // SAFETY: the copy has room for the header and all the words. Other threads may be changing
    // those, so they are read as a device's memory is.
    unsafe {
        let to = copy.add(pages::size()).cast::<usize>();
        for (index, from) in words.enumerate() {
            to.add(index).write((from as *const usize).read_volatile());
        }
        copy.cast::<Header>().write(Header {
            mappings,
            length,
            outer: local().copy_for_child.get(),
        });
    }
    local().copy_for_child.set(copy);
    Some(())
}

fn take_copy() -> Option<(*mut u8, Header)> {
    let copy = NonNull::new(local().copy_for_child.get())?;
    // SAFETY: `copy_for_child` wrote it.
    let header = unsafe { copy.cast::<Header>().read() };
    local().copy_for_child.set(header.outer);
    Some((copy.as_ptr(), header))
}

pub(super) fn discard_copy() {
    if let Some((copy, header)) = take_copy() {
        // SAFETY: nothing else knows of it.
        unsafe { pages::unmap(copy, header.length) }
    }
}

/// In the child. Mappings that came after the copy become zeros, and so do all of them if there was
/// no memory for it: that spoils only figures that nobody will read, and not the parent's.
pub(super) fn switch_to_copy() {
    let copy = take_copy();
    let (first, mappings) = copy.map_or((0, 0), |(copy, header)| (copy.addr(), header.mappings));
    let mut from = first + pages::size();
    for (index, range) in SHARED.iter().enumerate() {
        let (to, length) = (range.start as *mut _, range.len());
        // SAFETY: what this thread has borrowed is the same in the copy, and no other thread is left.
        unsafe {
            if index >= mappings
                || mremap_fixed(from as *mut _, length, length, MremapFlags::MAYMOVE, to).is_err()
            {
                pages::replace_with_zeros(range.start, length);
            }
        }
        from += length;
    }
    if let Some((copy, _)) = copy {
        // SAFETY: only the header's page is left, and it has been read.
        unsafe { pages::unmap(copy, pages::size()) }
    }
}

/// # Safety
/// Nothing in the mappings may be borrowed, but for atomics.
pub(super) unsafe fn clear() {
    // SAFETY: the caller's promise, and that of whoever listed them.
    unsafe { SHARED.zero() };
    SHARED.forget_all();
}
