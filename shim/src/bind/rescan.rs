//! Brings the bindings up to date with what is loaded.
//!
//! The scan needs the loader's lock, which glibc does not lend out. But `dlsym` holds it while it
//! runs an IFUNC's resolver.

use super::scan::{self, Occasion};
use super::{bindings, callbacks};
use crate::elf::{self, MARK};
use crate::settings;
use crate::sys::{guarded, keeping_errno, local};
use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static DLSYM: AtomicUsize = AtomicUsize::new(0);

/// The exports must be resolved.
pub fn start(callbacks: &'static callbacks::Callbacks) {
    super::modules::LOCK.register();
    super::lookups::HANDED_OUT.register();
    callbacks::set(callbacks);
    let dlsym = callbacks.exports().find(|export| export.name == "dlsym");
    DLSYM.store(dlsym.map_or(0, |export| export.hook.next()), Relaxed);
    for export in callbacks.exports().filter(|export| !export.is_implemented()) {
        elf::this_shim().and_then(|shim| export.withdraw(&shim));
    }
}

pub fn rescan(occasion: Occasion) {
    type Dlsym = extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;
    let (local, dlsym) = (local(), DLSYM.load(Relaxed));
    if dlsym != 0 && local.scanning.get() == 0 && guarded(settings::get).is_some() {
        // SAFETY: start-up has resolved it to glibc's dlsym, or to another library's stand-in.
        let dlsym = unsafe { std::mem::transmute::<usize, Dlsym>(dlsym) };
        local.scanning.set(occasion as u8);
        // Not guarded: it frees the last error message, which a GPU call may have allocated.
        keeping_errno(|| dlsym(libc::RTLD_DEFAULT, MARK.as_ptr()));
        local.scanning.set(0);
    }
}

#[cfg_attr(not(test), unsafe(no_mangle))]
#[unsafe(naked)]
unsafe extern "C" fn gputrack_scan() {
    crate::arch::entry::ifunc_body!("gputrack_scan", resolver)
}

extern "C" fn resolver() -> extern "C" fn() {
    let mut occasions = [Occasion::BeforeConstructors, Occasion::Later].into_iter();
    if let Some(occasion) = occasions.find(|&occasion| occasion as u8 == local().scanning.get()) {
        // SAFETY: only `rescan` sets the occasion, so this is inside its dlsym.
        guarded(|| unsafe { scan::scan(occasion) });
    }
    bindings::nothing
}
