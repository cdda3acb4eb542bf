//! One live object, with the application's and the libraries' references to it.

use super::parent::ParentId;
use crate::handles::Actor;
use crate::handles::rule::kind::Form;

#[derive(Clone, Copy)]
pub struct Entry<A> {
    /// For the handle and for its bytes.
    pub allocations: [Option<A>; 2],
    /// Indexed by `Actor`. The holder's is never zero.
    pub(crate) references: [u32; 2],
    pub(crate) holder: Actor,
    pub(crate) form: Form,
    pub parent: ParentId,
}

impl<A: Copy> Entry<A> {
    #[inline(always)]
    pub(crate) fn new(
        allocations: [Option<A>; 2],
        holder: Actor,
        form: Form,
        parent: ParentId,
    ) -> Self {
        let mut entry = Self { allocations, references: [0; 2], holder, form, parent };
        entry.retain(holder);
        entry
    }

    #[inline(always)]
    pub fn retain(&mut self, actor: Actor) {
        let count = &mut self.references[actor as usize];
        *count = count.saturating_add(1);
    }
}
