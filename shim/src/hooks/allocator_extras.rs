//! The ways around malloc and free that jemalloc, tcmalloc, mimalloc and the sanitizers have.
//!
//! These are not exported: a process without a C++ library would seem to have one, and a plugin
//! would lose its own `operator new`. They get thunks in the library that defines them instead.

use super::allocator::{
    allocated, begin_resizing, finish_resizing, is_wanted, resized, resizing, track_in_general,
};
use crate::arch::Frame;
use crate::bind::{Route, Router};
use crate::elf::Dynamic;
use crate::record::heap::host;
use crate::sys::guarded;
use std::ffi::CStr;
use std::ops::Range;

/// Which of a module's functions need a thunk, if any do.
pub fn allocator_router(dynamic: &Dynamic, span: &Range<usize>) -> Option<Router> {
    let landmarks = crate::bind::landmarks()?;
    let soname = dynamic.soname().unwrap_or_default().to_bytes();
    if *span == landmarks.allocator && *span != landmarks.program && !landmarks.allocator_is_glibc {
        Some(in_allocator)
    } else if soname.starts_with(b"libstdc++") || soname.starts_with(b"libc++") {
        Some(in_cxx_library)
    } else {
        None
    }
}

fn is_new(name: &str) -> bool {
    name.starts_with("_Znwm") || name.starts_with("_Znam")
}

/// The C++ library uses malloc, but rounds up the size of an over-aligned block on the way.
fn in_cxx_library(name: &str) -> Option<Route> {
    (is_new(name) && name.contains("align_val_t")).then_some(Route::Observe(allocated))
}

fn in_allocator(name: &str) -> Option<Route> {
    let is_delete = name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv");
    Some(match name {
        _ if is_new(name) => Route::Surround(allocating, Some(allocated)),
        _ if is_delete => Route::Surround(deleting, None),
        "mallocx" => Route::Surround(allocating, Some(allocated)),
        "strdup" | "strndup" | "__strdup" => Route::Observe(duplicated),
        "rallocx" | "reallocf" => Route::Surround(resizing, Some(resized)),
        "reallocarray" => Route::Surround(resizing_array, Some(resized_array)),
        "dallocx" | "sdallocx" | "cfree" | "free_sized" | "free_aligned_sized"
        | "tc_free_sized" => Route::Surround(deleting, None),
        _ => return None,
    })
}

extern "C" fn allocating(frame: &mut Frame) -> bool {
    is_wanted(frame, frame.args[0])
}

extern "C" fn resizing_array(frame: &mut Frame) -> bool {
    begin_resizing(frame, frame.args[1].saturating_mul(frame.args[2]))
}

extern "C" fn deleting(frame: &mut Frame) -> bool {
    if host::may_be_tracked(frame.args[0]) {
        guarded(|| host::freed(frame.args[0], frame.caller().ip));
    }
    false
}

extern "C" fn resized_array(frame: &mut Frame) {
    finish_resizing(frame, frame.args[1].saturating_mul(frame.args[2]));
}

extern "C" fn duplicated(frame: &mut Frame) {
    if frame.result != 0 {
        // SAFETY: it is the string that was just made.
        track_in_general(
            frame,
            frame.result,
            unsafe { CStr::from_ptr(frame.result as *const _) }.count_bytes() + 1,
        );
    }
}
