//! How the registry reports allocations and frees.

use super::objects::entry::Entry;
use super::objects::parent::ParentId;
use super::{Actor, HandleType};
use crate::Resource;

/// Hears of each allocation and each free that the registry sees.
pub trait Recorder {
    type Allocation: Copy;
    /// `handle_type` is set for `Resource::Handle` only.
    fn record(
        &mut self,
        resource: Resource,
        handle_type: Option<&'static HandleType>,
        amount: u64,
        holder: Actor,
        parent: ParentId,
    ) -> Option<Self::Allocation>;
    fn free(&mut self, allocation: Self::Allocation);
    /// An object's handle and its bytes.
    fn free_both(&mut self, both: [Self::Allocation; 2]) {
        both.into_iter().for_each(|allocation| self.free(allocation));
    }
    /// Keeps the allocation with the call that made it, under another holder.
    fn transfer(&mut self, allocation: Self::Allocation, holder: Actor) -> Self::Allocation;
    /// The registry could not grow, so a handle went unrecorded.
    fn out_of_memory(&mut self);
    /// The call has handed out a file descriptor, which `holder` must close.
    fn hand_out_descriptor(&mut self, _descriptor: i32, _holder: Actor) {}
}

impl<A: Copy> Entry<A> {
    pub fn free(&self, recorder: &mut impl Recorder<Allocation = A>) {
        match self.allocations {
            [Some(handle), Some(bytes)] => recorder.free_both([handle, bytes]),
            [Some(only), None] | [None, Some(only)] => recorder.free(only),
            [None, None] => {}
        }
    }

    pub(super) fn hand_to(&mut self, holder: Actor, recorder: &mut impl Recorder<Allocation = A>) {
        if self.holder != holder {
            self.holder = holder;
            self.allocations =
                self.allocations.map(|allocation| Some(recorder.transfer(allocation?, holder)));
        }
    }
}
