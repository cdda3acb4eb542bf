//! Bounds the cache of messages in Python's `nvtx` package.
//!
//! Once a tool is attached, the package keeps every message that it has registered, for good. A
//! program that names each request would grow only because it is watched. The shim's handles never
//! lapse and cost nothing to give again, so it empties that cache from time to time.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The package takes some 350 B for each.
const MOST_MESSAGES: usize = 512;

type Object = *mut c_void;

/// Functions of CPython's stable ABI.
struct Python {
    module: unsafe extern "C-unwind" fn(*const c_char) -> Object,
    attribute: unsafe extern "C-unwind" fn(Object, *const c_char) -> Object,
    call: unsafe extern "C-unwind" fn(Object, Object) -> Object,
    release: unsafe extern "C-unwind" fn(Object),
    clear_error: unsafe extern "C-unwind" fn(),
}

static PYTHON: OnceLock<Python> = OnceLock::new();

/// Whether this code is in the package's extension module.
pub fn belongs_to(code: usize) -> bool {
    // SAFETY: all zero is a valid `Dl_info`, and dladdr gives a C string where it succeeds.
    let file = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(code as *const _, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))
    };
    file.is_some_and(|file| memchr::memmem::find(file.to_bytes(), b"/nvtx/_lib/lib.").is_some())
        && find_python().map(|python| PYTHON.set(python)).is_some()
}

fn find_python() -> Option<Python> {
    /// # Safety
    /// `F` must be the function's type.
    unsafe fn function<F>(name: &CStr) -> Option<F> {
        // SAFETY: the name is a C string, and the rest is the caller's promise.
        unsafe {
            let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }
    // SAFETY: those are their signatures in every CPython.
    unsafe {
        Some(Python {
            module: function(c"PyImport_AddModule")?,
            attribute: function(c"PyObject_GetAttrString")?,
            call: function(c"PyObject_CallObject")?,
            release: function(c"Py_DecRef")?,
            clear_error: function(c"PyErr_Clear")?,
        })
    }
}

/// It runs outside the re-entry guard, since what Python frees must be seen.
///
/// # Safety
/// The thread must hold the GIL, and have no exception set.
pub unsafe fn count_message() {
    static MESSAGES: AtomicUsize = AtomicUsize::new(1);
    let is_due = MESSAGES.fetch_add(1, Relaxed).is_multiple_of(MOST_MESSAGES);
    let Some(python) = PYTHON.get().filter(|_| is_due) else { return };
    // SAFETY: the caller's promise. The module is borrowed, each other reference is released once,
    // and null is only ever released.
    unsafe {
        let module = (python.module)(c"nvtx._lib.lib".as_ptr());
        let mut object = module;
        for name in [c"Domain", c"get_registered_string", c"cache_clear"] {
            if !object.is_null() {
                let outer = object;
                object = (python.attribute)(outer, name.as_ptr());
                if outer != module {
                    (python.release)(outer);
                }
            }
        }
        if !object.is_null() {
            (python.release)((python.call)(object, std::ptr::null_mut()));
            (python.release)(object);
        }
        // Releases before 0.2.11 have no such cache.
        (python.clear_error)();
    }
}
