//! The hook of a pool that no framework has. `second_pool.rs` adds it to a copy of the shim.

use crate::arch::Frame;
use crate::bind::{Route, Router};
use crate::elf::Dynamic;
use crate::record::pools::{self, Change};

const POOL: usize = gputrack_apis::pools::place_of("Acme's pool");

pub fn router(dynamic: &Dynamic) -> Option<Router> {
    (dynamic.soname()? == c"libacme_events.so")
        .then_some(|name| (name == "acme_report").then_some(Route::Surround(reporting, None)))
}

extern "C" fn reporting(frame: &mut Frame) -> bool {
    let [block, size, in_use, reserved, ..] = frame.args;
    let (size, in_use, reserved) = (size as isize, in_use as u64, reserved as u64);
    let change = Change { pool: POOL, block, size, device: 0, in_use, reserved };
    crate::sys::guarded(|| pools::changed(change, frame.caller()));
    false
}
