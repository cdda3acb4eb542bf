//! Which modules are glibc's or the shim's, and where their functions are.

use super::dynamic::Dynamic;
use super::link_map::{LinkMap, modules};
use gputrack_ledger::files::ATTACHED_SHIM;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// An IFUNC that only the shim exports.
pub const MARK: &CStr = c"gputrack_scan";

pub fn is_shim(dynamic: &Dynamic) -> bool {
    dynamic.find(MARK.to_bytes()).is_some()
}

pub fn is_this_shim(map: &LinkMap) -> bool {
    unsafe extern "C" {
        static _DYNAMIC: u8;
    }
    map.dynamic_section() == &raw const _DYNAMIC as usize
}

pub fn this_shim() -> Option<Dynamic<'static>> {
    // SAFETY: it stops at this library, and those before it were there at start-up.
    unsafe { modules() }.find(|map| is_this_shim(map)).and_then(Dynamic::of)
}

/// What this library was opened as.
pub fn own_name() -> Option<&'static CStr> {
    this_shim().map(|shim| shim.map.name())
}

static IS_ATTACHED: AtomicBool = AtomicBool::new(false);

/// To be called at start-up.
pub fn note_if_attached() {
    let is_it = own_name().is_some_and(|it| it.to_bytes().ends_with(ATTACHED_SHIM.as_bytes()));
    IS_ATTACHED.store(is_it, Relaxed);
}

/// Whether `gputrack attach` has loaded the shim, behind the program's own libraries. Those can be
/// unloaded, so the searches here then need the loader's lock.
pub fn is_attached() -> bool {
    IS_ATTACHED.load(Relaxed)
}

pub fn is_second_copy() -> bool {
    // SAFETY: it stops at this library at the latest, and those before it were there at start-up.
    let mut modules = unsafe { modules() }.filter_map(Dynamic::of);
    modules.find(is_shim).is_some_and(|first| !is_this_shim(first.map))
}

/// Whether a module is one of glibc's own.
pub fn is_glibc(dynamic: &Dynamic) -> bool {
    let soname = dynamic.soname().unwrap_or_default().to_bytes();
    ["libc.so", "libpthread.so", "libdl.so", "librt.so", "ld-linux"]
        .iter()
        .any(|name| soname.starts_with(name.as_bytes()))
}

fn loaded<'a>() -> impl Iterator<Item = Dynamic<'a>> + Clone {
    // SAFETY: the searches here are made at start-up, when nothing can be unloaded yet, or under
    // the loader's lock.
    unsafe { modules() }.filter_map(Dynamic::of)
}

/// One of glibc's own functions, whoever else defines it.
pub fn in_libc(name: &CStr) -> Option<usize> {
    loaded().filter(is_glibc).find_map(|dynamic| dynamic.function(name.to_bytes()))
}

/// What `dlsym(RTLD_NEXT)` would find, without its malloc. A second copy of the shim is passed over.
/// For a shim that was attached, it is what the program has been calling.
pub fn next_function(name: &str) -> Option<usize> {
    let later = loaded().skip_while(|dynamic| !is_attached() && !is_this_shim(dynamic.map));
    let mut others = later.chain(loaded().filter(is_glibc)).filter(|dynamic| !is_shim(dynamic));
    others.find_map(|dynamic| dynamic.function(name.as_bytes()))
}
