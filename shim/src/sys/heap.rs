//! The shim's own allocator, so that the heap being measured holds nothing of the shim's.
//!
//! A forked child gets empty free lists, and can still free what it inherited.

use super::{Lock, PerProcess, pages, side_stack, status};
use gputrack_ledger::Event;
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

/// Larger blocks are mappings of their own; smaller ones are rounded up to a power of two.
const LARGEST_SMALL: usize = 8192;
/// Up to this size they are mostly hash tables, which touch every page.
const LARGEST_RESIDENT: usize = 1 << 20;
const CHUNK: usize = 256 * 1024;

#[derive(Default)]
pub struct Lists {
    free: [usize; LARGEST_SMALL.ilog2() as usize + 1],
    unused: std::ops::Range<usize>,
}

pub static LISTS: PerProcess<Lock<Lists>> = PerProcess::new();

/// Lets the hooks that are under way finish when the kernel has no more to give.
static RESERVE: [AtomicU8; CHUNK] = [const { AtomicU8::new(0) }; CHUNK];
static RESERVE_USED: AtomicUsize = AtomicUsize::new(0);

static MAPPED: AtomicUsize = AtomicUsize::new(0);

pub struct Heap;

/// How many bytes it has from the kernel.
pub fn mapped() -> usize {
    MAPPED.load(Relaxed)
}

fn block_size(layout: Layout) -> usize {
    layout.size().max(layout.align()).max(16).next_power_of_two()
}

impl Lists {
    fn take(&mut self, size: usize) -> Option<NonNull<u8>> {
        let first = &mut self.free[size.ilog2() as usize];
        if let Some(block) = NonNull::new(*first as *mut usize) {
            // SAFETY: a free block starts with the address of the next.
            *first = unsafe { block.read() };
            return Some(block.cast());
        }
        let mut start = self.unused.start.next_multiple_of(size.min(64));
        if start + size > self.unused.end {
            start = pages::map(CHUNK)?.as_ptr() as usize;
            self.unused.end = start + CHUNK;
            MAPPED.fetch_add(CHUNK, Relaxed);
        }
        self.unused.start = start + size;
        NonNull::new(start as *mut u8)
    }
}

#[cold]
fn shortage(size: usize) -> *mut u8 {
    side_stack::abandon_for_lack_of_memory();
    if size > LARGEST_SMALL {
        return null_mut();
    }
    status::stop(Event::OutOfMemory);
    let offset = RESERVE_USED.fetch_add(size + 64, Relaxed);
    let block = RESERVE.get(offset..offset + size + 64);
    block.map_or(null_mut(), |block| (block.as_ptr() as usize).next_multiple_of(64) as *mut u8)
}

// SAFETY: blocks are disjoint, at least as large as asked, and aligned to their size up to 64
// bytes, which is the most that any type here asks for.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = block_size(layout);
        let block = match (size <= LARGEST_SMALL).then(|| LISTS.lock()) {
            Some(Some(mut lists)) => lists.take(size),
            Some(None) => pages::map(size),
            None if size <= LARGEST_RESIDENT => pages::map_resident(layout.size()),
            None => pages::map(layout.size()),
        };
        if size > LARGEST_SMALL && block.is_some() {
            MAPPED.fetch_add(layout.size(), Relaxed);
        }
        block.map_or_else(|| shortage(size), NonNull::as_ptr)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let size = block_size(layout);
        if size > LARGEST_SMALL {
            MAPPED.fetch_sub(layout.size(), Relaxed);
            // SAFETY: `alloc` mapped it with this length.
            unsafe { pages::unmap(block, layout.size()) }
        } else if let Some(mut lists) = LISTS.lock() {
            let next = std::mem::replace(&mut lists.free[size.ilog2() as usize], block as usize);
            // SAFETY: the block is free, and holds at least a word.
            unsafe { block.cast::<usize>().write(next) }
        }
    }
}
