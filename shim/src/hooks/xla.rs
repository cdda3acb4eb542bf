//! JAX's and TensorFlow's pools are XLA's `BFCAllocator`, which takes its segments from a sub-allocator.
//! Both get thunks in their vtables. The mangled names vouch for the signatures, and no object's layout
//! is relied on.

use super::unknown_pool;
use crate::arch::Frame;
use crate::bind::Route;
use crate::bind::tables::{self, TableSlot};
use crate::elf::{Dynamic, Segments};
use crate::record::live_sets::failures;
use crate::record::pools::segments::{self, Block, Place};
use crate::sys::{guarded, keeping_errno};
use gputrack_apis::files::Files;
use gputrack_apis::handles::objects::memory::Memory;
use gputrack_apis::pools::{POOLS, place_of};
use gputrack_report::{Resource, Warning};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

const JAX: usize = place_of("JAX's pool");
const TENSORFLOW: usize = place_of("TensorFlow's pool");

const ALLOCATE: &str = "_ZN3tsl12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE";
const DEALLOCATE: &str = "_ZN3tsl12BFCAllocator13DeallocateRawEPv";
const ALLOCATED_SIZE: &str = "_ZNK3tsl12BFCAllocator13AllocatedSizeEPKv";
/// With libstdc++, and with libc++.
const NAMES: [&str; 2] = ["_ZN3tsl12BFCAllocator4NameB5cxx11Ev", "_ZN3tsl12BFCAllocator4NameEv"];
/// The ends of any sub-allocator's `Alloc(alignment, size, &received)` and `Free(start, size)`.
const RESERVE: &str = "Allocator5AllocEmmPm";
const RELEASE: &str = "Allocator4FreeEPvm";

/// Room for the `std::string` of either C++ library.
#[repr(C)]
struct CxxString(MaybeUninit<[usize; 4]>);

struct Methods {
    allocated_size: unsafe extern "C" fn(usize, usize) -> usize,
    name: unsafe extern "C" fn(usize) -> CxxString,
    is_libcxx: bool,
}

/// Those of the one library that is hooked for each pool, which is never unloaded.
static METHODS: [OnceLock<Methods>; POOLS.len()] = [const { OnceLock::new() }; POOLS.len()];

pub fn adopt(dynamic: &Dynamic) {
    let path = dynamic.map.name().to_string_lossy();
    let (pool, hooked) = if POOLS[JAX].is_in(&path) {
        (JAX, hook::<JAX>(dynamic))
    } else if Files::Library("libtensorflow_framework").has(&path) {
        (TENSORFLOW, hook::<TENSORFLOW>(dynamic))
    } else {
        return;
    };
    hooked.or_else(|| unknown_pool::warn(Warning::UNKNOWN_POOL, pool, &path));
}

fn hook<const POOL: usize>(dynamic: &Dynamic) -> Option<()> {
    let segments = Segments::of(dynamic.map)?;
    let functions = tables::virtual_functions(dynamic, segments, "AllocatorE")?;
    let slots = |ending: &str| {
        let named = functions.iter().filter(|(name, _)| name.ends_with(ending));
        Some(Vec::from_iter(named.map(|function| function.1))).filter(|slots| !slots.is_empty())
    };
    // What is given back is hooked first, so that nothing is seen to come and not to go.
    let routes = [
        (slots(RELEASE)?, Route::Surround(releasing, None)),
        (slots(DEALLOCATE)?, Route::Surround(deallocating::<POOL>, None)),
        (slots(RESERVE)?, Route::after(reserved)),
        (slots(ALLOCATE)?, Route::after(allocated::<POOL>)),
    ];
    let first = |name| slots(name)?.first().map(|slot: &TableSlot| slot.function);
    let is_libcxx = !dynamic.needed().any(|name| name.to_bytes().starts_with(b"libstdc++"))
        && first(NAMES[0]).is_none();
    let (allocated_size, name) = (first(ALLOCATED_SIZE)?, first(NAMES[usize::from(is_libcxx)])?);
    // SAFETY: those are the signatures that the names stand for.
    let methods = unsafe {
        Methods {
            allocated_size: std::mem::transmute_copy(&allocated_size),
            name: std::mem::transmute_copy(&name),
            is_libcxx,
        }
    };
    METHODS[POOL].set(methods).ok()?;
    let routes = routes.iter().flat_map(|(slots, route)| slots.iter().map(|&slot| (slot, *route)));
    // SAFETY: they are words of vtables, and their functions take four integers at most.
    unsafe { tables::route(segments, routes) }
}

extern "C" fn reserved(frame: &mut Frame) {
    if frame.result != 0 {
        // SAFETY: the sub-allocator has just written there how much it got.
        let size = unsafe { *(frame.args[3] as *const usize) };
        guarded(|| {
            // The pool asks for less and less until it gets something.
            failures::note_success(Resource::Device, u64::MAX);
            segments::reserved(Memory { start: frame.result, size, device: None }, false)
        });
    }
}

extern "C" fn releasing(frame: &mut Frame) -> bool {
    guarded(|| segments::released(frame.args[1]));
    false
}

extern "C" fn allocated<const POOL: usize>(frame: &mut Frame) {
    taken(POOL, frame);
    failed(POOL, frame);
}

fn failed(pool: usize, frame: &Frame) -> Option<()> {
    let [allocator, _, size, attributes, ..] = frame.args;
    let methods = METHODS[pool].get().filter(|_| frame.result == 0 && size > 0)?;
    // SAFETY: the attributes are passed by reference, and begin with `retry_on_failure`.
    let is_probe = unsafe { *(attributes as *const u8) } == 0;
    (!is_probe).then_some(())?;
    guarded(|| {
        let Place::Device(device) = place_of_blocks(allocator, methods)? else { return None };
        failures::of_pool(pool, device, size as u64, frame.caller())
    })
}

extern "C" fn deallocating<const POOL: usize>(frame: &mut Frame) -> bool {
    guarded(|| segments::freed(POOL, frame.args[1]));
    false
}

#[unsafe(link_section = ".text.hot")]
fn taken(pool: usize, frame: &Frame) -> Option<()> {
    let (allocator, address) = (frame.args[0], frame.result);
    let methods = METHODS[pool].get().filter(|_| address != 0)?;
    // SAFETY: the block is this allocator's and in use, and the thread does not hold its lock.
    let size = keeping_errno(|| unsafe { (methods.allocated_size)(allocator, address) });
    let block = Block { pool, id: address, address, size };
    let place = |made: Option<Place>| match made {
        Some(_) => place_of_blocks(allocator, methods),
        None => remembered_place(allocator, methods),
    };
    guarded(|| segments::taken(block, place, frame.caller()))
}

/// A segment from before `gputrack attach` is not known, so each of its blocks leads to the question.
fn remembered_place(allocator: usize, methods: &Methods) -> Option<Place> {
    static KNOWN: [OnceLock<(usize, Option<Place>)>; 64] = [const { OnceLock::new() }; 64];
    let ask = || (allocator, place_of_blocks(allocator, methods));
    KNOWN.iter().map(|entry| entry.get_or_init(ask)).find(|entry| entry.0 == allocator)?.1
}

/// The names are like `GPU_0_bfc`, `GPU_collectivememory_0_bfc` and `xla_gpu_host_bfc`.
fn place_of_blocks(allocator: usize, methods: &Methods) -> Option<Place> {
    // SAFETY: the allocator is alive, since one of its methods is being called.
    let string = unsafe { (methods.name)(allocator) };
    let name = text_of(&string, methods.is_libcxx)?;
    match name.contains("host") {
        true => name.contains("gpu_host").then_some(Place::Pinned),
        false => name.split('_').find_map(|word| word.parse().ok()).map(Place::Device),
    }
}

/// A short text is in the object itself. A longer one stays on the heap, since it is not known whose
/// `operator delete` would be right.
fn text_of(string: &CxxString, is_libcxx: bool) -> Option<&str> {
    let (words, bytes) = (string.0.as_ptr().cast::<usize>(), string.0.as_ptr().cast::<u8>());
    // SAFETY: these are the two libraries' layouts, and each reads only what has been written.
    let text = unsafe {
        let (start, length) = match is_libcxx {
            true if *bytes & 1 == 0 => (bytes.add(1), usize::from(*bytes >> 1)),
            true => (*words.add(2) as *const u8, *words.add(1)),
            false if *words.add(1) < 16 => (bytes.add(16), *words.add(1)),
            false => (*words as *const u8, *words.add(1)),
        };
        std::slice::from_raw_parts(start, length)
    };
    str::from_utf8(text).ok()
}
