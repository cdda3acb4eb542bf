//! CuPy has a Python object for each block. Its type gets thunks for `tp_alloc` and `tp_dealloc`.
//!
//! An object is still empty when it is allocated. CuPy fills it in and then makes a `MemoryPointer`
//! to it, so that is when it is read. All of this happens under the GIL.

use super::unknown_pool;
use crate::arch::Frame;
use crate::bind::Route;
use crate::bind::tables::{self, TableSlot};
use crate::elf::{Dynamic, Segments};
use crate::record::pools::segments::{self, Block, Place};
use crate::sys::guarded;
use gputrack_apis::files::Files;
use gputrack_apis::pools::place_of;
use gputrack_report::Warning;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const POOL: usize = place_of("CuPy's pool");

/// Offsets in a `PyTypeObject`, and the size of a `PyGetSetDef`.
const TP_NAME: usize = 24;
const TP_BASICSIZE: usize = 32;
const TP_DEALLOC: usize = 48;
const TP_GETSET: usize = 248;
const TP_ALLOC: usize = 304;
const TP_FINALIZE: usize = 392;
const GETSET_SIZE: usize = 40;

/// What a block starts with.
#[derive(Clone, Copy)]
#[repr(C)]
struct BaseMemory {
    header: [usize; 2],
    ptr: usize,
    size: usize,
    device_id: u32,
}

/// The block that has not been read yet, or 0. It is taken out before it is freed.
static NEW_BLOCK: AtomicUsize = AtomicUsize::new(0);

pub fn adopt(dynamic: &Dynamic, all: &[Dynamic]) {
    let path = dynamic.map.name().to_string_lossy();
    let is_it = path.contains("/cuda/memory.") && Files::Package("cupy.cuda").has(&path);
    if is_it && hook(dynamic, all).is_none() {
        unknown_pool::warn(Warning::UNKNOWN_POOL, POOL, &path);
    }
}

fn hook(dynamic: &Dynamic, all: &[Dynamic]) -> Option<()> {
    let module = Segments::of(dynamic.map)?;
    let inherited = all.iter().find_map(|it| it.function(b"PyType_GenericAlloc"))?;
    let alloc = |name| {
        let address = static_type(module, name)? + TP_ALLOC;
        let own = module.word(address)?;
        Some(TableSlot { address, function: if own == 0 { inherited } else { own } })
    };
    // Cython runs a finaliser only while `tp_dealloc` is its own.
    let dealloc = |name| {
        let start =
            static_type(module, name).filter(|it| module.word(it + TP_FINALIZE) == Some(0))?;
        Some(TableSlot { address: start + TP_DEALLOC, function: module.word(start + TP_DEALLOC)? })
    };
    let base = static_type(module, "memory.BaseMemory")?;
    has_fields::<BaseMemory>(module, base, &["ptr", "size", "device_id"])?.then_some(())?;
    // What is given back is hooked first, so that no freed object is ever read.
    let routes = [
        (dealloc("memory.PooledMemory")?, Route::Surround(freeing_block, None)),
        (alloc("memory.MemoryPointer")?, Route::Surround(making_pointer, None)),
        (alloc("memory.PooledMemory")?, Route::after(made_block)),
    ];
    segments::start_following_calls();
    // SAFETY: they are slots of types, whose functions take two integers at most.
    unsafe { tables::route(module, routes) }
}

pub(super) fn points_to(module: Segments, address: usize, text: &str) -> bool {
    let bytes = |start: usize| module.bytes(start..start.checked_add(text.len() + 1)?);
    let found = module.word(address).and_then(bytes);
    found.and_then(|it| it.strip_suffix(b"\0")) == Some(text.as_bytes())
}

/// The module's one type of this name.
pub(super) fn static_type(module: Segments, name: &str) -> Option<usize> {
    let name = format!("cupy.cuda.{name}");
    let mut types = module.data_words().filter(|start| {
        points_to(module, start + TP_NAME, &name)
            && module.word(start + TP_DEALLOC).is_some_and(|it| module.is_code(it))
    });
    types.next().filter(|_| types.next().is_none())
}

/// Cython lists the fields in their order, among the properties. A Python without the GIL has a longer
/// header.
pub(super) fn has_fields<Object>(module: Segments, base: usize, names: &[&str]) -> Option<bool> {
    let entries = (module.word(base + TP_GETSET)?..).step_by(GETSET_SIZE);
    let mut entries = entries.take_while(|&entry| module.word(entry).is_some_and(|name| name != 0));
    let is_next = |name| entries.any(|entry| points_to(module, entry, name));
    let has_size = module.word(base + TP_BASICSIZE)? == size_of::<Object>();
    Some(has_size && names.iter().copied().all(is_next))
}

extern "C" fn made_block(frame: &mut Frame) {
    NEW_BLOCK.store(frame.result, Relaxed);
}

extern "C" fn making_pointer(frame: &mut Frame) -> bool {
    let id = NEW_BLOCK.load(Relaxed);
    // SAFETY: a block leaves that place before it is freed.
    if let Some(&memory) = unsafe { (id as *const BaseMemory).as_ref() }.filter(|it| it.ptr != 0) {
        NEW_BLOCK.store(0, Relaxed);
        let block = Block { pool: POOL, id, address: memory.ptr, size: memory.size };
        let place = |_| Some(Place::Device(memory.device_id));
        guarded(|| segments::taken(block, place, frame.caller()));
    }
    false
}

extern "C" fn freeing_block(frame: &mut Frame) -> bool {
    let id = frame.args[0];
    if NEW_BLOCK.load(Relaxed) == id {
        NEW_BLOCK.store(0, Relaxed);
    } else {
        guarded(|| segments::freed(POOL, id));
    }
    false
}
