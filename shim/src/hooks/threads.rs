//! Threads that a GPU call starts. They are the vendor's workers, and have rows of their own.

use super::export::exports;
use crate::arch::Frame;
use crate::record::workers::NewWorker;
use crate::sys::shielded;

exports! {
    pthread_create: surround(creating, created);
}

extern "C" fn creating(frame: &mut Frame) -> bool {
    let charging = crate::sys::local().charging.get();
    let worker = charging
        .then(|| shielded(|| NewWorker::announce(frame.args[2], frame.args[3], frame.caller())));
    let Some(worker) = worker.flatten() else { return false };
    (frame.args[2], frame.args[3]) = (start as *const () as usize, Box::into_raw(worker) as usize);
    true
}

extern "C" fn created(frame: &mut Frame) {
    if frame.result as i32 != 0 {
        // SAFETY: `creating` made the box, and no thread came to take it.
        shielded(|| unsafe { Box::from_raw(frame.args[3] as *mut NewWorker) }.cancel());
    }
}

/// Nothing here needs dropping when the routine is called, so `pthread_exit` can unwind through it.
extern "C-unwind" fn start(worker: *mut NewWorker) -> usize {
    // SAFETY: `creating` made the box for this thread alone.
    let NewWorker { routine, argument, .. } = unsafe { worker.read() };
    // SAFETY: as above.
    shielded(|| unsafe { Box::from_raw(worker) }.adopt());
    // SAFETY: it is the start routine that the program passed.
    unsafe { std::mem::transmute::<usize, extern "C-unwind" fn(usize) -> usize>(routine)(argument) }
}
