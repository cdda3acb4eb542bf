//! JAX's pool is XLA's `BFCAllocator`, which takes its segments from a sub-allocator. Both get thunks
//! in their vtables. The mangled names vouch for the signatures, and no object's layout is relied on.

use super::unknown_pool;
use crate::arch::Frame;
use crate::bind::Route;
use crate::bind::tables::{self, TableSlot};
use crate::elf::{Dynamic, Segments};
use crate::record::pools::segments::{self, Block};
use crate::sys::{guarded, keeping_errno};
use gputrack_apis::pools::{POOLS, place_of};
use gputrack_report::Warning;
use std::sync::OnceLock;

const POOL: usize = place_of("JAX's pool");

const ALLOCATE: &str = "_ZN3tsl12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE";
const DEALLOCATE: &str = "_ZN3tsl12BFCAllocator13DeallocateRawEPv";
const ALLOCATED_SIZE: &str = "_ZNK3tsl12BFCAllocator13AllocatedSizeEPKv";
const NAME: &str = "_ZN3tsl12BFCAllocator4NameB5cxx11Ev";
/// The ends of any sub-allocator's `Alloc(alignment, size, &received)` and `Free(start, size)`.
const RESERVE: &str = "Allocator5AllocEmmPm";
const RELEASE: &str = "Allocator4FreeEPvm";

/// libstdc++'s `std::string`. A short text is in the object itself.
#[repr(C)]
struct CxxString {
    text: *mut u8,
    length: usize,
    short: [u8; 16],
}

struct Methods {
    allocated_size: unsafe extern "C" fn(usize, usize) -> usize,
    name: unsafe extern "C" fn(usize) -> CxxString,
}

/// Those of the one plugin that is hooked. JAX never unloads it.
static METHODS: OnceLock<Methods> = OnceLock::new();

pub fn adopt(dynamic: &Dynamic) {
    let path = dynamic.map.name().to_string_lossy();
    if POOLS[POOL].is_in(&path) && hook(dynamic).is_none() {
        unknown_pool::warn(Warning::UNKNOWN_POOL, &POOLS[POOL], &path, "version.py");
    }
}

fn hook(dynamic: &Dynamic) -> Option<()> {
    let segments = Segments::of(dynamic.map)?;
    let functions = tables::virtual_functions(dynamic, segments, "AllocatorE")?;
    let slots = |ending: &str| {
        let named = functions.iter().filter(|(name, _)| name.ends_with(ending));
        Some(Vec::from_iter(named.map(|function| function.1))).filter(|slots| !slots.is_empty())
    };
    // What is given back is hooked first, so that nothing is seen to come and not to go.
    let routes = [
        (slots(RELEASE)?, Route::Surround(releasing, None)),
        (slots(DEALLOCATE)?, Route::Surround(deallocating, None)),
        (slots(RESERVE)?, Route::Surround(wait_for_result, Some(reserved))),
        (slots(ALLOCATE)?, Route::Surround(wait_for_result, Some(allocated))),
    ];
    let first = |name| slots(name)?.first().map(|slot: &TableSlot| slot.function);
    let (allocated_size, name) = (first(ALLOCATED_SIZE)?, first(NAME)?);
    // SAFETY: those are the signatures that the names stand for.
    let methods = unsafe {
        Methods {
            allocated_size: std::mem::transmute_copy(&allocated_size),
            name: std::mem::transmute_copy(&name),
        }
    };
    METHODS.set(methods).ok()?;
    let routes = routes.iter().flat_map(|(slots, route)| slots.iter().map(|&slot| (slot, *route)));
    // SAFETY: they are words of vtables, and their functions take four integers at most.
    unsafe { tables::route(segments, routes) }
}

extern "C" fn wait_for_result(_: &mut Frame) -> bool {
    true
}

extern "C" fn reserved(frame: &mut Frame) {
    if frame.result != 0 {
        // SAFETY: the sub-allocator has just written there how much it got.
        let size = unsafe { *(frame.args[3] as *const usize) };
        guarded(|| segments::reserved(POOL, frame.result, size));
    }
}

extern "C" fn releasing(frame: &mut Frame) -> bool {
    guarded(|| segments::released(POOL, frame.args[1]));
    false
}

extern "C" fn allocated(frame: &mut Frame) {
    changed(frame, frame.result, 1);
}

extern "C" fn deallocating(frame: &mut Frame) -> bool {
    changed(frame, frame.args[1], -1);
    false
}

fn changed(frame: &Frame, address: usize, sign: isize) -> Option<()> {
    let (allocator, methods) = (frame.args[0], METHODS.get().filter(|_| address != 0)?);
    // SAFETY: the block is this allocator's and in use, and the thread does not hold its lock.
    let size = keeping_errno(|| unsafe { (methods.allocated_size)(allocator, address) });
    let block = Block { pool: POOL, id: address, address, size: sign * size as isize };
    guarded(|| segments::changed(block, || device_of(allocator, methods), frame.caller()))
}

/// The names are like `GPU_0_bfc`, `GPU_collectivememory_0_bfc` and `xla_gpu_host_bfc`.
fn device_of(allocator: usize, methods: &Methods) -> Option<u32> {
    // SAFETY: the allocator is alive, since one of its methods is being called.
    let string = unsafe { (methods.name)(allocator) };
    // SAFETY: a longer text is on the heap. Its few bytes stay there, since it is not known whose
    // `operator delete` would be right.
    let long = || unsafe { std::slice::from_raw_parts(string.text, string.length) };
    let is_short = string.length < string.short.len();
    let name =
        str::from_utf8(if is_short { &string.short[..string.length] } else { long() }).ok()?;
    (!name.contains("host")).then(|| name.split('_').find_map(|word| word.parse().ok()))?
}
