//! Gets to a moment when no Python code runs.
//!
//! A hook must not wait for the GIL, since its caller may hold a lock. So it leaves a pending call,
//! which the interpreter makes between two instructions. Before 3.12 only the main thread makes those,
//! and a server's waits for ever. There, a thread takes the GIL, does the work and ends.

use super::api::{Api, PendingCall};
use super::interpreter::{Interpreter, running, with_thread_state};
use crate::sys::pages::Reader;
use crate::sys::{fork, guarded, on_side_stack, pid, sandbox, sync};
use std::ffi::{c_int, c_long, c_void};

const FOR_A_THREAD: [c_long; 7] = [
    libc::SYS_gettid,
    libc::SYS_clone,
    libc::SYS_clone3,
    libc::SYS_set_robust_list,
    libc::SYS_rseq,
    libc::SYS_madvise,
    libc::SYS_exit,
];

/// An interpreter in which no object changes, and none is freed, for as long as this is borrowed.
pub struct Paused {
    pub python: &'static Interpreter,
    pub api: &'static Api,
}

pub type Work = fn(&Paused) -> Option<()>;

/// Whether this is a thread of an interpreter that is running.
pub fn can_be_paused() -> bool {
    with_thread_state(0, &Reader::default(), |_, _| Some(())).is_some()
}

/// Has `work` done soon, on the side stack. None if that can't be asked for. The caller must not be the allocator, which CPython calls under its own locks.
pub fn request_pause(work: Work) -> Option<()> {
    with_thread_state(0, &Reader::default(), |python, _| {
        let (api, call, work) = (python.api.as_ref()?, pending as PendingCall, work as usize);
        // SAFETY: the interpreter is running, and none of these needs the GIL.
        let status = unsafe {
            match api.call_on_any_thread {
                Some(add) => add((api.main_interpreter)(), call, work, 0),
                None if !sandbox::allows(&FOR_A_THREAD) => return None,
                None if libc::gettid() as u32 == pid() => (api.call_on_main_thread)(call, work),
                None => return fork::unless_forking(|| start_thread(api, work))?,
            }
        };
        (status == 0).then_some(())
    })
}

/// Does `work` at once.
///
/// # Safety
/// The thread must hold the GIL, at a point where Python code could run.
pub unsafe fn pause_now(mut work: &mut dyn FnMut(&Paused) -> Option<()>) -> Option<()> {
    extern "C" fn visit(_: usize, work: usize) -> c_int {
        // SAFETY: it is the address of `work` below, which outlives this call.
        let work = unsafe { &mut *(work as *mut &mut dyn FnMut(&Paused) -> Option<()>) };
        let python = running();
        let paused = python.and_then(|python| Some(Paused { python, api: python.api.as_ref()? }));
        guarded(|| on_side_stack(|| work(&paused?))?);
        0
    }
    let work = &raw mut work as usize;
    match running()?.api.as_ref()?.visit_objects {
        // SAFETY: the caller's promise. The visitor's answer ends the visit at the first object.
        Some(visit_objects) => unsafe { visit_objects(visit, work) },
        None => _ = visit(0, work),
    }
    Some(())
}

extern "C" fn pending(work: usize) -> c_int {
    // SAFETY: `request_pause` passed a `Work`, and the thread holds the GIL between two instructions.
    unsafe { pause_now(&mut std::mem::transmute::<usize, Work>(work)) };
    0
}

/// Python ends the thread in `take_gil` if it shuts down meanwhile.
extern "C-unwind" fn with_gil(work: usize) -> usize {
    if let Some(api) = running().and_then(|python| python.api.as_ref()) {
        // SAFETY: any thread may take the GIL of an interpreter that is running.
        unsafe {
            if (api.is_initialized)() != 0 {
                let state = (api.take_gil)();
                pending(work);
                (api.release_gil)(state);
            }
        }
    }
    0
}

/// Waits for the GIL and does `work`, on a thread of the shim's own that holds no lock.
pub fn pause_from_outside(work: Work) {
    with_gil(work as usize);
}

/// It waits until the interpreter knows of the thread, and so can't be gone before that starts.
fn start_thread(api: &Api, work: usize) -> Option<()> {
    type Routine = extern "C" fn(*mut c_void) -> *mut c_void;
    // SAFETY: the interpreter is running, and the two signatures pass the same registers.
    unsafe {
        let newest = || (api.first_thread)((api.main_interpreter)());
        let run = std::mem::transmute::<extern "C-unwind" fn(usize) -> usize, Routine>(with_gil);
        let (before, mut thread) = (newest(), 0);
        let status = libc::pthread_create(&mut thread, std::ptr::null(), run, work as *mut c_void);
        (status == 0).then(|| libc::pthread_detach(thread))?;
        (0..200).take_while(|_| running().is_some() && newest() == before).for_each(sync::pause);
    }
    Some(())
}
