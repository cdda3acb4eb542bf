//! CuPy's pinned pool has a method `malloc`, and its blocks have a method `free`. Both get thunks in
//! their `PyMethodDef`s, and run under the GIL.

use super::cupy::{has_fields, points_to, static_type};
use crate::arch::Frame;
use crate::bind::Route;
use crate::bind::tables::{self, TableSlot};
use crate::elf::{Dynamic, Segments};
use crate::record::pools::{pinned, segments};
use crate::sys::guarded;
use gputrack_apis::files::Files;
use gputrack_apis::pools::place_of;
use std::sync::OnceLock;

const POOL: usize = place_of("CuPy's pinned pool");

/// How a method is given its arguments: one object, or an array of them and its length.
const METH_O: u32 = 0x08;
const METH_FASTCALL_KEYWORDS: u32 = 0x82;

/// What `malloc` returns.
#[repr(C)]
struct PinnedMemoryPointer {
    header: [usize; 3],
    mem: usize,
    ptr: usize,
    buffer: [usize; 2],
}

/// `PyLong_Type` and `PyLong_AsSize_t`.
static INTEGERS: OnceLock<(usize, unsafe extern "C" fn(usize) -> usize)> = OnceLock::new();

pub fn adopt(dynamic: &Dynamic, all: &[Dynamic]) -> Option<()> {
    let path = dynamic.map.name().to_string_lossy();
    (path.contains("/cuda/pinned_memory.") && Files::Package("cupy.cuda").has(&path))
        .then_some(())?;
    let module = Segments::of(dynamic.map)?;
    let pointer = static_type(module, "pinned_memory.PinnedMemoryPointer")?;
    has_fields::<PinnedMemoryPointer>(module, pointer, &["mem", "ptr"])?.then_some(())?;
    let find = |name: &[u8]| all.iter().find_map(|it| Some(it.find(name)?.address()));
    let (integer, as_size) = (find(b"PyLong_Type")?, find(b"PyLong_AsSize_t")?);
    // SAFETY: that is its signature in every CPython.
    INTEGERS.set((integer, unsafe { std::mem::transmute_copy(&as_size) })).ok()?;
    let method = |name, [for_one, for_array]: [Route; 2]| {
        let mut found = module.data_words().filter_map(|start| {
            points_to(module, start, name).then_some(())?;
            let function = module.word(start + 8).filter(|&it| module.is_code(it))?;
            let flags = module.word(start + 16)? as u32;
            let routes = [(METH_O, for_one), (METH_FASTCALL_KEYWORDS, for_array)];
            Some((
                TableSlot { address: start + 8, function },
                routes.iter().find(|it| it.0 == flags)?.1,
            ))
        });
        found.next().filter(|_| found.next().is_none())
    };
    let routes = [
        method("free", [freeing::<false>, freeing::<true>].map(|it| Route::Surround(it, None)))?,
        method("malloc", [allocated::<false>, allocated::<true>].map(Route::after))?,
    ];
    segments::start_following_calls();
    // SAFETY: they are methods' functions, which take four integers at most.
    unsafe { tables::route(module, routes) }
}

fn argument<const IN_ARRAY: bool>(frame: &Frame) -> Option<usize> {
    let [_, given, count, ..] = frame.args;
    // SAFETY: the array has that many.
    if IN_ARRAY { (count > 0).then(|| unsafe { *(given as *const usize) }) } else { Some(given) }
}

extern "C" fn allocated<const IN_ARRAY: bool>(frame: &mut Frame) {
    guarded(|| {
        // SAFETY: it is null or a new object of that type.
        let pointer = unsafe { (frame.result as *const PinnedMemoryPointer).as_ref() }?;
        let (&(integer, as_size), size) = (INTEGERS.get()?, argument::<IN_ARRAY>(frame)?);
        // SAFETY: an object's second word is its type, and `malloc` has taken the integer for a size.
        let asked = unsafe { (*(size as *const usize).add(1) == integer).then(|| as_size(size)) };
        let asked = asked.or_else(|| segments::size_at(pointer.ptr)).filter(|&it| it > 0)?;
        pinned::taken(POOL, pointer.mem, pointer.ptr, asked, frame.caller())
    });
}

extern "C" fn freeing<const IN_ARRAY: bool>(frame: &mut Frame) -> bool {
    guarded(|| pinned::freed(POOL, argument::<IN_ARRAY>(frame)?));
    false
}
