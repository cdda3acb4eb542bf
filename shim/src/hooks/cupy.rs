//! CuPy has a Python object for each block. Its type's `tp_alloc` and `tp_dealloc` are replaced.
//! They run for every array, and a thunk's indirect jumps would add a fifth to what a block costs.
//!
//! An object is still empty when it is allocated. CuPy fills it in and then makes a `MemoryPointer`
//! to it, so that is when it is read. All of this happens under the GIL.

use super::unknown_pool;
use crate::arch::{Registers, code_address, entry};
use crate::elf::{Dynamic, Segments, Writer};
use crate::record::pools::segments::{self, Block, Place};
use crate::sys::guarded;
use gputrack_apis::files::Files;
use gputrack_apis::pools::place_of;
use gputrack_report::Warning;
use std::sync::OnceLock;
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

/// Python ends a daemon thread by unwinding it, so that must be able to pass through the replacements.
type Alloc = unsafe extern "C-unwind" fn(usize, isize) -> usize;

struct Originals {
    alloc_block: Alloc,
    alloc_pointer: Alloc,
    dealloc_block: unsafe extern "C-unwind" fn(usize),
}

/// It is set before any slot is replaced.
static ORIGINALS: OnceLock<Originals> = OnceLock::new();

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
    let alloc = |start: usize| {
        module.word(start + TP_ALLOC).map(|own| if own == 0 { inherited } else { own })
    };
    let base = static_type(module, "memory.BaseMemory")?;
    has_fields::<BaseMemory>(module, base, &["ptr", "size", "device_id"])?.then_some(())?;
    let pointer = static_type(module, "memory.MemoryPointer")?;
    // Cython runs a finaliser only while `tp_dealloc` is its own.
    let block = static_type(module, "memory.PooledMemory")
        .filter(|it| module.word(it + TP_FINALIZE) == Some(0))?;
    let functions = [alloc(block)?, alloc(pointer)?, module.word(block + TP_DEALLOC)?];
    // SAFETY: none is null, and those are the signatures of their slots.
    let originals = unsafe {
        Originals {
            alloc_block: std::mem::transmute_copy(&functions[0]),
            alloc_pointer: std::mem::transmute_copy(&functions[1]),
            dealloc_block: std::mem::transmute_copy(&functions[2]),
        }
    };
    ORIGINALS.set(originals).ok()?;
    segments::start_following_calls();
    // What is given back is hooked first, so that no freed object is ever read.
    let slots = [
        (block + TP_DEALLOC, dealloc_block as *const ()),
        (pointer + TP_ALLOC, alloc_pointer as *const ()),
        (block + TP_ALLOC, alloc_block as *const ()),
    ];
    let mut writer = Writer::new(module);
    // SAFETY: they are slots of types, and each function goes on to the one that it replaces.
    slots
        .into_iter()
        .try_for_each(|(slot, function)| unsafe { writer.write(slot, function.addr()) })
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

#[unsafe(link_section = ".text.hot")]
unsafe extern "C-unwind" fn alloc_block(class: usize, items: isize) -> usize {
    // SAFETY: the arguments are the caller's.
    let block = ORIGINALS.get().map_or(0, |it| unsafe { (it.alloc_block)(class, items) });
    NEW_BLOCK.store(block, Relaxed);
    block
}

#[unsafe(link_section = ".text.hot")]
#[unsafe(naked)]
unsafe extern "C-unwind" fn alloc_pointer(class: usize, items: isize) -> usize {
    entry::with_caller_body!(alloc_pointer_for)
}

#[unsafe(link_section = ".text.hot")]
unsafe extern "C-unwind" fn alloc_pointer_for(
    class: usize,
    items: isize,
    ip: usize,
    sp: usize,
    fp: usize,
) -> usize {
    let id = NEW_BLOCK.load(Relaxed);
    // SAFETY: a block leaves that place before it is freed.
    if let Some(&memory) = unsafe { (id as *const BaseMemory).as_ref() }.filter(|it| it.ptr != 0) {
        NEW_BLOCK.store(0, Relaxed);
        let block = Block { pool: POOL, id, address: memory.ptr, size: memory.size };
        let place = |_| Some(Place::Device(memory.device_id));
        guarded(|| segments::taken(block, place, Registers { ip: code_address(ip), sp, fp }));
    }
    // SAFETY: the arguments are the caller's.
    ORIGINALS.get().map_or(0, |it| unsafe { (it.alloc_pointer)(class, items) })
}

#[unsafe(link_section = ".text.hot")]
unsafe extern "C-unwind" fn dealloc_block(id: usize) {
    if NEW_BLOCK.load(Relaxed) == id {
        NEW_BLOCK.store(0, Relaxed);
    } else {
        guarded(|| segments::freed(POOL, id));
    }
    // SAFETY: the argument is the caller's.
    ORIGINALS.get().map_or((), |it| unsafe { (it.dealloc_block)(id) })
}
