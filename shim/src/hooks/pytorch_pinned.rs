//! PyTorch's pinned pool gets thunks in its vtable. The mangled names vouch for the arguments.

use crate::arch::Frame;
use crate::bind::{Route, tables};
use crate::elf::{Dynamic, Segments};
use crate::record::pools::pinned;
use crate::sys::guarded;
use gputrack_apis::pools::{POOLS, place_of};

const POOL: usize = place_of("PyTorch's pinned pool");

pub fn adopt(dynamic: &Dynamic) -> Option<()> {
    POOLS[POOL].is_in(&dynamic.map.name().to_string_lossy()).then_some(())?;
    let module = Segments::of(dynamic.map)?;
    let functions = tables::virtual_functions(dynamic, module, "CachingHostAllocatorImplE")?;
    let slot = |ending| functions.iter().find(|it| it.0.ends_with(ending)).map(|it| it.1);
    let routes = [
        (slot("4freeEPv")?, Route::Surround(freeing, None)),
        (slot("8allocateEm")?, Route::after(allocated)),
    ];
    // SAFETY: they are words of a vtable, and their functions take two integers.
    unsafe { tables::route(module, routes) }
}

/// The result is the block's address, and the record by which it is freed.
extern "C" fn allocated(frame: &mut Frame) {
    let (address, id) = (frame.result, frame.second_result);
    if address != 0 {
        guarded(|| pinned::taken(POOL, id, address, frame.args[1], frame.caller()));
    }
}

extern "C" fn freeing(frame: &mut Frame) -> bool {
    guarded(|| pinned::freed(POOL, frame.args[1]));
    false
}
