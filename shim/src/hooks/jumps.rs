//! The ways of leaving a GPU call without returning from it.

use super::export::exports;
use crate::arch::Frame;
use crate::record::calls::{call, thread};
use crate::sys::pages::Reader;

exports! {
    longjmp: surround(jumping);
    _longjmp: surround(jumping);
    siglongjmp: surround(jumping);
    __longjmp_chk: surround(jumping);
    makecontext: surround(making_fiber);
}

/// As far above the stack pointer as a thread's own stack is taken to reach.
const NEAR: usize = 64 << 20;

extern "C" fn jumping(_: &mut Frame) -> bool {
    call::may_be_abandoned();
    false
}

extern "C" fn making_fiber(frame: &mut Frame) -> bool {
    let stack = frame.args[0].wrapping_add(std::mem::offset_of!(libc::ucontext_t, uc_stack));
    if Reader::default()
        .read::<usize>(stack)
        .is_some_and(|bottom| bottom.wrapping_sub(frame.base()) < NEAR)
    {
        thread::fibers_share_thread_stacks();
    }
    false
}
