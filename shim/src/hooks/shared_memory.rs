//! System V shared memory, which counts as a mapping.

use super::export::exports;
use crate::arch::Frame;
use crate::record::system::mappings;
use crate::sys::{guarded, keeping_errno, sandbox};
use std::mem::MaybeUninit;

exports! {
    shmat: observe(attached);
    shmdt: surround(detaching);
}

const FAILED: usize = usize::MAX;

fn size_of_segment(id: i32) -> Option<usize> {
    sandbox::allows(&[libc::SYS_shmctl]).then_some(())?;
    let mut segment = MaybeUninit::<libc::shmid_ds>::uninit();
    // SAFETY: the call fills the description in, and it is read only if that worked.
    keeping_errno(|| unsafe {
        (libc::shmctl(id, libc::IPC_STAT, segment.as_mut_ptr()) == 0)
            .then(|| segment.assume_init().shm_segsz)
    })
}

extern "C" fn attached(frame: &mut Frame) {
    if frame.result != FAILED {
        guarded(|| {
            let range = frame.result..frame.result + size_of_segment(frame.args[0] as i32)?;
            mappings::forget(range.clone(), frame.caller().ip);
            mappings::note(range, frame.caller());
            Some(())
        });
    }
}

extern "C" fn detaching(frame: &mut Frame) -> bool {
    if mappings::any_tracked() {
        guarded(|| {
            let range =
                mappings::ranges().into_iter().find(|range| range.start == frame.args[0])?;
            mappings::forget(range, frame.caller().ip)
        });
    }
    false
}
