//! RMM's pool has two exported functions that see each block, and they get thunks. They were once a
//! template's, in the Python module, and are now in librmm. The mangled names vouch for the signatures.

use super::unknown_pool;
use crate::arch::Frame;
use crate::bind::{Route, Router};
use crate::elf::Dynamic;
use crate::notes;
use crate::record::pools::segments::{self, Block};
use crate::sys::{guarded, on_side_stack};
use gputrack_apis::pools::{POOLS, place_of};
use gputrack_report::Warning;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const POOL: usize = place_of("RMM's pool");

/// The place of `this`, in a method that returns a large object. On x86-64 room for that comes first.
const THIS: usize = cfg!(target_arch = "x86_64") as usize;

pub fn router(dynamic: &Dynamic) -> Option<Router> {
    let path = dynamic.map.name().to_string_lossy();
    POOLS[POOL].is_in(&path).then_some(())?;
    let names = dynamic.symbols().filter_map(|symbol| symbol.name().to_str().ok());
    if names.filter_map(of_pool).count() >= 2 {
        segments::start_following_calls();
        return Some(route);
    }
    if path.rsplit('/').next()?.contains("memory_resource.") {
        unknown_pool::warn(Warning::UNKNOWN_POOL, POOL, &path);
    }
    None
}

fn route(name: &str) -> Option<Route> {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_unseen = name.starts_with("_ZN3rmm")
        && has(&["fixed_size_memory_resource", "arena_memory_resource"])
        && has(&["11do_allocateE", "19allocate_from_blockE", "arena_memory_resource_implC"]);
    is_unseen.then_some(Route::Surround(using_another, None)).or_else(|| of_pool(name))
}

/// A binning resource is made of fixed-size ones. Those are often on top of the pool, whose blocks
/// theirs would be counted with.
extern "C" fn using_another(_: &mut Frame) -> bool {
    static IS_SAID: AtomicBool = AtomicBool::new(false);
    let message = "buffers are not seen inside RMM's arena, binning and fixed-size resources, only \
                   the large pieces that those take; use PoolMemoryResource to see them";
    if !IS_SAID.load(Relaxed) {
        let said = guarded(|| on_side_stack(|| notes::add(Warning::UNKNOWN_POOL, message)));
        IS_SAID.store(said.is_some(), Relaxed);
    }
    false
}

fn of_pool(name: &str) -> Option<Route> {
    let (_, rest) = name.strip_prefix("_ZN3rmm")?.split_once("pool_memory_resource")?;
    let before = match rest {
        "_impl19allocate_from_blockERKNS1_5blockEm"
        | "_impl19allocate_from_blockERKNS2_5blockEm" => splitting,
        "_impl10free_blockEPvm" => freeing::<THIS>,
        _ if rest.ends_with("13do_deallocateEPvmNS_16cuda_stream_viewE") => freeing::<0>,
        _ if rest.ends_with("11do_allocateEmNS_16cuda_stream_viewE") => {
            return Some(Route::after(allocated));
        }
        _ => return None,
    };
    Some(Route::Surround(before, None))
}

extern "C" fn splitting(frame: &mut Frame) -> bool {
    // SAFETY: it is a reference to a free block, which starts with its address.
    let address = unsafe { *(frame.args[THIS + 1] as *const usize) };
    taken(frame, address, frame.args[THIS + 2]);
    false
}

extern "C" fn allocated(frame: &mut Frame) {
    taken(frame, frame.result, frame.args[1]);
}

extern "C" fn freeing<const THIS: usize>(frame: &mut Frame) -> bool {
    guarded(|| segments::freed(POOL, frame.args[THIS + 1]));
    false
}

fn taken(frame: &Frame, address: usize, size: usize) {
    let block = Block { pool: POOL, id: address, address, size: size.wrapping_add(255) & !255 };
    guarded(|| segments::taken(block, |place| place, frame.caller()));
}
