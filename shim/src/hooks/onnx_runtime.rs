//! ONNX Runtime's pool is a `BFCArena`, whose classes get thunks in their vtables. That is done once a
//! provider for a GPU is loaded. The library is stripped, so the functions are known by their slots.

use super::unknown_pool;
use crate::arch::Frame;
use crate::bind::Route;
use crate::bind::bindings::Binding;
use crate::bind::tables::{self, TableSlot};
use crate::elf::{Dynamic, Segments};
use crate::record::pools::segments::{self, Block};
use crate::sys::{guarded, keeping_errno};
use gputrack_apis::files::Files::{self, Library};
use gputrack_apis::pools::{POOLS, place_of};
use gputrack_report::Warning;

const POOL: usize = place_of("ONNX Runtime's pool");

const RUNTIMES: [Files; 2] = [Library("libonnxruntime"), Library("onnxruntime_pybind11_state")];
const ARENA: &str = "N11onnxruntime8BFCArenaE";
const STREAM_ARENAS: [&str; 2] =
    ["N11onnxruntime19StreamAwareBFCArenaE", "N11onnxruntime16StreamAwareArenaE"];

const ALLOC: usize = 2;
const IS_STREAM_AWARE: usize = 3;
const ALLOC_ON_STREAM: usize = 4;
const FREE: usize = 5;
const RESERVE: usize = 6;
const GET_STATS: usize = 7;

/// The place of `bytes_in_use` among the counters of an `AllocatorStats`.
const IN_USE: usize = 4;

pub fn adopt(dynamic: &Dynamic, all: &[Dynamic]) {
    let provider = dynamic.map.name().to_string_lossy();
    if !POOLS[POOL].is_in(&provider) {
        return;
    }
    let is_runtime =
        |it: &&Dynamic| RUNTIMES.iter().any(|files| files.has(&it.map.name().to_string_lossy()));
    let hooked = Vec::from_iter(all.iter().filter(is_runtime).map(hook));
    if hooked.is_empty() || hooked.contains(&None) {
        unknown_pool::warn(Warning::UNKNOWN_POOL, POOL, &provider);
    }
}

fn hook(runtime: &Dynamic) -> Option<()> {
    let module = Segments::of(runtime.map)?;
    let plain = tables::vtable(module, ARENA)?;
    let on_streams = STREAM_ARENAS.iter().find_map(|name| tables::vtable(module, name))?;
    let slot = |vtable: usize, index: usize| {
        let address = vtable + index * size_of::<usize>();
        let function = module.word(address).filter(|&it| module.is_code(it))?;
        Some(TableSlot { address, function })
    };
    // An earlier provider may have had it hooked.
    if module.word(plain + FREE * size_of::<usize>()).and_then(Binding::behind).is_some() {
        return Some(());
    }
    // Before 1.23 the slots are others, and a block for a stream is made by no virtual function.
    for index in ALLOC..=GET_STATS {
        let is_overridden = slot(plain, index)?.function != slot(on_streams, index)?.function;
        (is_overridden == matches!(index, IS_STREAM_AWARE | ALLOC_ON_STREAM)).then_some(())?;
    }
    // What is given back is hooked first, so that nothing is seen to come and not to go.
    let (free, allocate) =
        (Route::Surround(freeing, None), Route::Surround(asking, Some(allocated)));
    let routes = [
        (slot(plain, FREE)?, free),
        (slot(on_streams, FREE)?, free),
        (slot(plain, ALLOC)?, allocate),
        (slot(plain, RESERVE)?, allocate),
        (slot(on_streams, ALLOC)?, allocate),
        (slot(on_streams, RESERVE)?, allocate),
        (slot(on_streams, ALLOC_ON_STREAM)?, allocate),
    ];
    segments::start_following_calls();
    // SAFETY: they are words of vtables, and their functions take three integers at most.
    unsafe { tables::route(module, routes) }
}

fn in_use(frame: &Frame) -> usize {
    type GetStats = unsafe extern "C" fn(usize, *mut [usize; 64]);
    let (arena, mut counters) = (frame.args[0], [0; 64]);
    // SAFETY: the arena is alive, and the thread does not hold its lock. There is room to spare.
    keeping_errno(|| unsafe {
        (*(*(arena as *const *const GetStats)).add(GET_STATS))(arena, &mut counters)
    });
    counters[IN_USE]
}

extern "C" fn asking(frame: &mut Frame) -> bool {
    frame.stash(in_use(frame));
    true
}

extern "C" fn allocated(frame: &mut Frame) {
    // A free chunk of less than twice the size is handed out whole, and only the counter tells.
    // SAFETY: `asking` has left it there.
    let rise = in_use(frame).wrapping_sub(unsafe { *frame.stashed() });
    let asked = frame.args[1];
    let rounded = asked.wrapping_add(255) & !255;
    let size = if (asked..rounded.saturating_mul(2)).contains(&rise) { rise } else { rounded };
    let block = Block { pool: POOL, id: frame.result, address: frame.result, size };
    guarded(|| segments::taken(block, |place| place, frame.caller()));
}

extern "C" fn freeing(frame: &mut Frame) -> bool {
    guarded(|| segments::freed(POOL, frame.args[1]));
    false
}
