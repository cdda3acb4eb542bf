//! What a call's start leaves in its frame for its end.

use crate::arch::Frame;
use crate::record::sites::allocation::Allocation;
use gputrack_apis::handles::{Actor, Pending};

#[derive(Clone, Copy)]
pub struct InFlight {
    pub outermost: bool,
    pub actor: Option<Actor>,
    /// For an answer that the caller did not ask for, but the handle table needs.
    pub spare_word: u64,
    pub pending: Pending<Allocation>,
}

/// The frame of a GPU call, with an [`InFlight`] stashed in it. Nothing else can be stashed there.
#[repr(transparent)]
pub struct CallFrame(Frame);

impl CallFrame {
    #[inline(always)]
    pub fn begin(frame: &mut Frame, outermost: bool) -> &mut Self {
        let place = frame.room_to_stash::<InFlight>();
        // SAFETY: the frame has room for it, and every field is written. As one value, it would all
        // be copied from a constant.
        unsafe {
            ((*place).outermost, (*place).actor, (*place).spare_word) = (outermost, None, 0);
            (*place).pending = Pending::default();
            Self::resume(frame)
        }
    }

    /// # Safety
    /// [`Self::begin`] must have been called on the frame, and nothing stashed in it since.
    #[inline(always)]
    pub unsafe fn resume(frame: &mut Frame) -> &mut Self {
        // SAFETY: the two have one layout.
        unsafe { &mut *std::ptr::from_mut(frame).cast() }
    }

    #[inline(always)]
    pub fn in_flight(&mut self) -> &mut InFlight {
        // SAFETY: it was stashed before there could be a `CallFrame`.
        unsafe { self.0.stashed() }
    }

    /// Points an argument that is null at the spare word. Positions count from 1.
    pub fn supply_out_arg(&mut self, position: usize) {
        let word = &raw mut self.in_flight().spare_word as usize;
        if let Some(argument @ 0) = self.0.args.get_mut(position - 1) {
            *argument = word;
        }
    }
}

impl std::ops::Deref for CallFrame {
    type Target = Frame;

    #[inline(always)]
    fn deref(&self) -> &Frame {
        &self.0
    }
}
