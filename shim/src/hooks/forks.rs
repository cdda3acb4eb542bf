//! The fork that runs no `pthread_atfork` handler, and that a signal handler may call.

use super::export::exports;
use crate::arch::Frame;
use crate::settings;
use crate::sys::fork;

exports! {
    _Fork: surround(forking, forked);
}

extern "C" fn forking(_: &mut Frame) -> bool {
    settings::get().inspect(|_| fork::before_bare_fork()).is_some()
}

extern "C" fn forked(frame: &mut Frame) {
    if frame.result as i32 == 0 { fork::in_child() } else { fork::after_bare_fork_in_parent() }
}
