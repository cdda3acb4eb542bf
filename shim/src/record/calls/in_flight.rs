//! What a call's start leaves in its frame for its end.

use crate::arch::Frame;
use crate::record::handles::tenuring::Dying;
use crate::record::sites::allocation::Allocation;
use gputrack_apis::handles::objects::Key;
use gputrack_apis::handles::{Actor, Pending};
use std::mem::MaybeUninit;

#[derive(Clone, Copy)]
pub struct InFlight {
    pub outermost: bool,
    pub actor: Option<Actor>,
    /// For an answer that the caller did not ask for, but the handle table needs.
    pub spare_word: u64,
    /// Filled in when `actor` is.
    pub begun: MaybeUninit<Begun>,
}

/// What a call is doing to an object.
#[derive(Clone, Copy)]
pub enum Begun {
    /// It names one that was never recorded.
    Nothing,
    Creation,
    Retention,
    /// This holder has given up a reference to a young one, but not the last.
    SpareRelease(Key, Actor),
    Death(Dying),
    /// It is for the registry, which has nothing to do until it returns.
    ForRegistry,
    InRegistry(Pending<Allocation>),
}

impl InFlight {
    /// Field by field: as one value, it is all copied from a constant.
    #[inline(always)]
    pub fn stash(frame: &mut Frame, outermost: bool) {
        let place = frame.room_to_stash::<Self>();
        // SAFETY: the frame has room for it, and the field that is left may be anything.
        unsafe { ((*place).outermost, (*place).actor, (*place).spare_word) = (outermost, None, 0) };
    }

    /// Each path calls it for itself: a value that is merged first is copied with stalls.
    #[inline(always)]
    pub fn begin(&mut self, begun: Begun) -> Option<()> {
        self.begun.write(begun);
        Some(())
    }
}
