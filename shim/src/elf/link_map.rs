//! The loader's list of modules.

use std::ffi::{CStr, c_char};

/// The public start of the loader's record of a module.
#[repr(C)]
pub struct LinkMap {
    /// What is added to the file's addresses.
    pub bias: usize,
    name: *const c_char,
    pub(super) dynamic: *mut u8,
    next: *const LinkMap,
}

#[repr(C)]
struct Debug {
    version: i32,
    first: *const LinkMap,
}

unsafe extern "C" {
    static _r_debug: Debug;
}

/// The program, then its libraries in the order that symbols are searched.
///
/// # Safety
/// No module that the iterator reaches may be unloaded while it, or what it gave, is in use:
/// hold the loader's lock, or stop among the modules that were there at start-up.
pub unsafe fn modules<'a>() -> impl Iterator<Item = &'a LinkMap> + Clone {
    // SAFETY: the loader sets the list up before any other code runs; the rest is the caller's promise.
    std::iter::successors(unsafe { _r_debug.first.as_ref() }, |map| unsafe { map.next.as_ref() })
        .filter(|map| !map.dynamic.is_null())
}

impl LinkMap {
    /// As it was opened; empty for the program.
    pub fn name(&self) -> &CStr {
        // SAFETY: the loader gives each module a name, which lives as long as the record.
        unsafe { CStr::from_ptr(self.name) }
    }

    /// Its address, which is in this module and in no other.
    pub fn dynamic_section(&self) -> usize {
        self.dynamic as usize
    }
}
