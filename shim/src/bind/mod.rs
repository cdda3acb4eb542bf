//! Routes every call of a GPU library through a thunk, however the caller finds the function.
//!
//! The shim exports no GPU symbol. When a library appears, [`scan`] gives each of its API functions
//! a thunk ([`bindings`]), points the library's own symbols at the thunks ([`redirect`]), and
//! patches the slots that are bound already ([`slots`]).

mod activate;
pub mod bindings;
mod constructors;
pub mod files;
pub mod lookups;
pub mod modules;
mod redirect;
mod scan;
mod slots;
mod static_runtime;
mod too_late;

pub use activate::landmarks;
pub use scan::CLOSING;

use crate::elf::{self, Dynamic, LinkMap};
use crate::guard::{self, local, shielded};
use crate::sys::keeping_errno;
use std::ffi::{CStr, c_char, c_void};

/// What a scan is made for.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// All modules are relocated, and none of the new ones' code has run.
    BeforeConstructors = 1,
    Later,
}

// A thread's variables start as zero bytes.
// SAFETY: both are one byte, and any byte is a `u8`.
const _: () = assert!(unsafe { std::mem::transmute::<Option<Occasion>, u8>(None) } == 0);

/// An IFUNC that only the shim exports.
const MARK: &CStr = c"gputrack_scan";

pub fn enlist() {
    modules::LOCK.enlist();
    lookups::HANDED_OUT.enlist();
}

pub fn is_shim(dynamic: &Dynamic) -> bool {
    dynamic.find(MARK.to_bytes()).is_some()
}

pub fn is_this_shim(map: &LinkMap) -> bool {
    unsafe extern "C" {
        static _DYNAMIC: u8;
    }
    map.dynamic_section() == &raw const _DYNAMIC as usize
}

pub fn is_second_copy() -> bool {
    // SAFETY: it stops at this library at the latest, and those before it were there at start-up.
    let mut modules = unsafe { elf::modules() }.filter_map(Dynamic::of);
    modules.find(is_shim).is_some_and(|first| !is_this_shim(first.map))
}

/// Brings the bindings up to date with what is loaded.
///
/// The scan needs the loader's lock, which glibc does not lend out. But `dlsym` holds it while it
/// runs an IFUNC's resolver.
pub fn rescan(occasion: Occasion) {
    let local = local();
    let is_idle = !local.busy.get() && local.scanning.get().is_none();
    if is_idle && guard::is_recording() && crate::start::settings().is_some() {
        type Dlsym = extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;
        // SAFETY: start-up has resolved it to glibc's dlsym, or to another library's stand-in.
        let dlsym = unsafe { std::mem::transmute::<usize, Dlsym>(crate::hooks::real_dlsym()) };
        local.scanning.set(Some(occasion));
        // Not shielded: it frees the last error message, which a GPU call may be charged for.
        keeping_errno(|| dlsym(libc::RTLD_DEFAULT, MARK.as_ptr()));
        local.scanning.set(None);
    }
}

#[cfg_attr(not(test), unsafe(no_mangle))]
#[unsafe(naked)]
unsafe extern "C" fn gputrack_scan() {
    crate::arch::entry::ifunc_body!("gputrack_scan", resolver)
}

extern "C" fn resolver() -> extern "C" fn() {
    if let Some(occasion) = local().scanning.get() {
        // SAFETY: only `rescan` sets the occasion, so this is inside its dlsym.
        shielded(|| unsafe { scan::scan(occasion) });
    }
    bindings::nothing
}
