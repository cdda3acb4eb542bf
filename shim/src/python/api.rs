//! The functions of CPython that the search for holders calls. None of them runs Python code.

use crate::elf::{Dynamic, Segments};
use std::ffi::c_int;
use std::ops::Range;

pub type PendingCall = extern "C" fn(usize) -> c_int;
pub type Visitor = extern "C" fn(usize, usize) -> c_int;

/// Objects, threads' states and interpreters are addresses.
pub struct Api {
    /// Where the interpreter's own code is.
    pub span: Range<usize>,
    pub is_initialized: unsafe extern "C" fn() -> c_int,
    pub interpreter: unsafe extern "C" fn() -> usize,
    pub main_interpreter: unsafe extern "C" fn() -> usize,
    pub first_thread: unsafe extern "C" fn(usize) -> usize,
    pub next_thread: unsafe extern "C" fn(usize) -> usize,
    pub modules: unsafe extern "C" fn() -> usize,
    pub dict_next: unsafe extern "C" fn(usize, &mut isize, &mut usize, &mut usize) -> c_int,
    pub as_integer: unsafe extern "C" fn(usize, &mut c_int) -> i64,
    pub is_tracked: unsafe extern "C" fn(usize) -> c_int,
    pub take_gil: unsafe extern "C-unwind" fn() -> c_int,
    pub release_gil: unsafe extern "C" fn(c_int),
    pub call_on_main_thread: unsafe extern "C" fn(PendingCall, usize) -> c_int,
    /// From 3.12 on.
    pub call_on_any_thread: Option<unsafe extern "C" fn(usize, PendingCall, usize, c_int) -> c_int>,
    /// For a free-threaded build, whose other threads it stops while it calls the visitor.
    pub visit_objects: Option<unsafe extern "C" fn(Visitor, usize)>,
}

/// # Safety
/// `F` must be the type of a pointer to the function.
unsafe fn function<F>(module: &Dynamic, name: &str) -> Option<F> {
    // SAFETY: the caller's promise.
    module.function(name.as_bytes()).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

impl Api {
    pub(super) fn of(module: &Dynamic, minor: u32, has_gil: bool) -> Option<Self> {
        // SAFETY: those are their signatures in each version that has a layout.
        unsafe {
            Some(Self {
                span: Segments::of(module.map)?.span(),
                is_initialized: function(module, "Py_IsInitialized")?,
                interpreter: function(module, "PyInterpreterState_Get")?,
                main_interpreter: function(module, "PyInterpreterState_Main")?,
                first_thread: function(module, "PyInterpreterState_ThreadHead")?,
                next_thread: function(module, "PyThreadState_Next")?,
                modules: function(module, "PyImport_GetModuleDict")?,
                dict_next: function(module, "PyDict_Next")?,
                as_integer: function(module, "PyLong_AsLongLongAndOverflow")?,
                is_tracked: function(module, "PyObject_GC_IsTracked")?,
                take_gil: function(module, "PyGILState_Ensure")?,
                release_gil: function(module, "PyGILState_Release")?,
                call_on_main_thread: function(module, "Py_AddPendingCall")?,
                call_on_any_thread: function(module, "_PyEval_AddPendingCall")
                    .filter(|_| minor >= 12),
                visit_objects: match has_gil {
                    true => None,
                    false => Some(function(module, "PyUnstable_GC_VisitObjects")?),
                },
            })
        }
    }
}
