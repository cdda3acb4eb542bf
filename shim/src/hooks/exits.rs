//! The endings that run no exit handler. They leave the ledger, which should then be whole.

use super::export::exports;
use crate::arch::Frame;
use crate::finish;
use crate::record::calls::threads;
use crate::record::ledger::{self, ledger_file};
use crate::sys::{guarded, on_side_stack};

exports! {
    _exit: surround(exiting);
    _Exit: surround(exiting);
}

extern "C" fn exiting(frame: &mut Frame) -> bool {
    finish::note_status(frame.args[0] as i32, std::ptr::null_mut());
    if ledger::exists() && ledger_file::is_own() {
        guarded(|| on_side_stack(|| threads::flush_and_close(|_, _| ())));
    }
    false
}
