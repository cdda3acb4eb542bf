//! Threads that a GPU call starts. They are the vendor's workers, and have rows of their own.

use crate::arch::Frame;
use crate::guard::shielded;
use crate::record::workers::Birth;

exports! {
    pthread_create: surround(creating, created);
}

extern "C" fn creating(frame: &mut Frame) -> bool {
    let charging = crate::guard::local().charging.get();
    let birth = charging
        .then(|| shielded(|| Birth::announce(frame.args[2], frame.args[3], frame.caller())));
    let Some(birth) = birth.flatten() else { return false };
    (frame.args[2], frame.args[3]) = (start as *const () as usize, Box::into_raw(birth) as usize);
    true
}

extern "C" fn created(frame: &mut Frame) {
    if frame.result as i32 != 0 {
        // SAFETY: `creating` made the box, and no thread came to take it.
        shielded(|| unsafe { Box::from_raw(frame.args[3] as *mut Birth) }.cancel());
    }
}

/// Nothing here needs dropping when the routine is called, so `pthread_exit` can unwind through it.
extern "C-unwind" fn start(birth: *mut Birth) -> usize {
    // SAFETY: `creating` made the box for this thread alone.
    let Birth { routine, argument, .. } = unsafe { birth.read() };
    // SAFETY: as above.
    shielded(|| unsafe { Box::from_raw(birth) }.adopt());
    // SAFETY: it is the start routine that the program passed.
    unsafe { std::mem::transmute::<usize, extern "C-unwind" fn(usize) -> usize>(routine)(argument) }
}
