//! Threads that a GPU call starts. They are the vendor's workers, and have sources of their own.

use super::export::exports;
use crate::arch::Frame;
use crate::record::system::unjoined;
use crate::record::system::workers;
use crate::record::system::workers::NewWorker;
use crate::sys::guarded;

exports! {
    pthread_create: surround(creating::<2>, created::<2>);
    thrd_create: surround(creating::<1>, created::<1>);
    pthread_join: surround(may_be_worker, reaped);
    pthread_tryjoin_np: surround(may_be_worker, reaped);
    pthread_timedjoin_np: surround(may_be_worker, reaped);
    pthread_detach: surround(may_be_worker, reaped);
    thrd_join: surround(may_be_worker, reaped);
    thrd_detach: surround(may_be_worker, reaped);
}

/// `ROUTINE` is the index of the start routine among the arguments. Its own argument comes next.
extern "C" fn creating<const ROUTINE: usize>(frame: &mut Frame) -> bool {
    let (routine, argument) = (frame.args[ROUTINE], frame.args[ROUTINE + 1]);
    let in_context = crate::sys::local().in_context.get();
    let worker =
        in_context.then(|| guarded(|| NewWorker::announce(routine, argument, frame.caller())));
    let Some(worker) = worker.flatten() else { return false };
    frame.args[ROUTINE] = start as *const () as usize;
    frame.args[ROUTINE + 1] = Box::into_raw(worker) as usize;
    true
}

extern "C" fn created<const ROUTINE: usize>(frame: &mut Frame) {
    if frame.result as i32 != 0 {
        let worker = frame.args[ROUTINE + 1] as *mut NewWorker;
        // SAFETY: `creating` made the box, and no thread came to take it.
        guarded(|| unsafe { Box::from_raw(worker) }.cancel());
    }
}

extern "C" fn may_be_worker(_: &mut Frame) -> bool {
    unjoined::any_worker()
}

extern "C" fn reaped(frame: &mut Frame) {
    if frame.result as i32 == 0 {
        guarded(|| workers::reaped(frame.args[0], frame.caller().ip));
    }
}

/// Nothing here needs dropping when the routine is called, so `pthread_exit` can unwind through it.
/// A C11 routine returns an `int` in the same register.
extern "C-unwind" fn start(worker: *mut NewWorker) -> usize {
    // SAFETY: `creating` made the box for this thread alone.
    let NewWorker { routine, argument, .. } = unsafe { worker.read() };
    // SAFETY: as above.
    guarded(|| unsafe { Box::from_raw(worker) }.adopt());
    // SAFETY: it is the start routine that the program passed.
    unsafe { std::mem::transmute::<usize, extern "C-unwind" fn(usize) -> usize>(routine)(argument) }
}
