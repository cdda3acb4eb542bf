//! Where the shim hears that libraries come and go.
//!
//! `dlopen` is left alone: it searches the RUNPATH of whoever calls it.

use super::export::exports;
use crate::arch::Frame;
use crate::bind::bindings::Binding;
use crate::bind::{self, CLOSING, Occasion, modules};
use crate::python;
use crate::sys::guarded;
use gputrack_report::Warning;
use std::sync::atomic::Ordering::SeqCst;

exports! {
    dlsym: surround(looking_up);
    dlvsym: surround(looking_up);
    dlclose: surround(closing, closed);
    dladdr: surround(describing, described);
    dladdr1: surround(describing, described);
    dlmopen: surround(opening_elsewhere);
}

/// AddressSanitizer refuses to start unless it is first; the shim passes every call on to it.
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn __asan_default_options() -> *const std::ffi::c_char {
    c"verify_asan_link_order=0".as_ptr()
}

/// Catches libraries that have no `_init`. It ends in a jump, since `RTLD_NEXT` is relative to the caller.
extern "C" fn looking_up(_: &mut Frame) -> bool {
    bind::rescan(Occasion::Later);
    false
}

extern "C" fn closing(_: &mut Frame) -> bool {
    CLOSING.fetch_add(1, SeqCst);
    guarded(python::wait_for_readers);
    true
}

extern "C" fn closed(frame: &mut Frame) {
    // After a failure, a scan would clear the message that `dlerror` has.
    if frame.result as i32 == 0 {
        bind::rescan(Occasion::Later);
    }
    CLOSING.fetch_sub(1, SeqCst);
}

/// Programs find a GPU library's folder by asking where one of its functions is.
extern "C" fn describing(frame: &mut Frame) -> bool {
    if let Some(binding) = Binding::behind(frame.args[0]) {
        frame.args[0] = binding.hook.next();
    }
    true
}

/// A wrapped function's symbol no longer points into its library, so the loader finds no name.
extern "C" fn described(frame: &mut Frame) {
    // SAFETY: it is the record that dladdr was given, and has filled in if it succeeded.
    let info = unsafe { (frame.args[1] as *mut libc::Dl_info).as_mut() };
    if let Some(info) = info.filter(|info| frame.result as i32 != 0 && info.dli_sname.is_null())
        && let Some(binding) = guarded(|| modules::binding_holding(frame.args[0]))
    {
        (info.dli_sname, info.dli_saddr) =
            (binding.function().symbol.as_ptr(), binding.hook.next() as *mut _);
    }
}

extern "C" fn opening_elsewhere(frame: &mut Frame) -> bool {
    if frame.args[0] as libc::Lmid_t != libc::LM_ID_BASE {
        let message = "the program used dlmopen; GPU calls made in other namespaces are not seen";
        guarded(|| {
            crate::sys::on_side_stack(|| crate::notes::add(Warning::CALLS_NOT_SEEN, message))
        });
    }
    false
}
