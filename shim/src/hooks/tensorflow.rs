//! TensorFlow runs a graph on threads of its own, while the caller waits in `TFE_Execute`. That
//! gets a thunk, so that the results have the caller's line.

use crate::arch::Frame;
use crate::bind::{Route, Router};
use crate::elf::Dynamic;
use crate::record::pools::callers;
use crate::sys::guarded;
use gputrack_apis::pools::{POOLS, place_of};

const POOL: usize = place_of("TensorFlow's pool");
const BOTH: [usize; 2] = [POOL, place_of("TensorFlow's pinned pool")];

pub fn router(dynamic: &Dynamic) -> Option<Router> {
    POOLS[POOL].is_in(&dynamic.map.name().to_string_lossy()).then_some(())?;
    dynamic.find(b"TFE_Execute")?;
    Some(|name| (name == "TFE_Execute").then_some(Route::Surround(executing, Some(executed))))
}

extern "C" fn executing(frame: &mut Frame) -> bool {
    guarded(|| callers::begin(&BOTH, frame.caller())).map(|path| frame.stash(path)).is_some()
}

extern "C" fn executed(frame: &mut Frame) {
    // SAFETY: `executing` has left it there.
    let path = unsafe { *frame.stashed() };
    for pool in BOTH {
        guarded(|| callers::end(pool, path, frame.caller()));
    }
}
