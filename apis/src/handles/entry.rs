//! One live object, with the application's and the libraries' references to it.

use super::Actor;
use super::kind::Form;
use super::parent::ParentId;

#[derive(Clone, Copy)]
pub struct Entry<C> {
    /// For the handle and for its bytes.
    pub charges: [Option<C>; 2],
    /// Indexed by `Actor`. The holder's is never zero.
    pub(super) references: [u32; 2],
    pub(super) holder: Actor,
    pub(super) form: Form,
    pub parent: ParentId,
}

impl<C: Copy> Entry<C> {
    #[inline(always)]
    pub(super) fn new(
        charges: [Option<C>; 2],
        holder: Actor,
        form: Form,
        parent: ParentId,
    ) -> Self {
        let mut entry = Self { charges, references: [0; 2], holder, form, parent };
        entry.retain(holder);
        entry
    }

    #[inline(always)]
    pub fn holder(&self) -> Actor {
        self.holder
    }

    /// Takes one of the holder's references, unless it is the last.
    #[inline(always)]
    pub fn release_spare(&mut self) -> bool {
        let count = &mut self.references[self.holder as usize];
        let has_spare = *count > 1;
        if has_spare {
            *count -= 1;
        }
        has_spare
    }

    #[inline(always)]
    pub fn retain(&mut self, actor: Actor) {
        let count = &mut self.references[actor as usize];
        *count = count.saturating_add(1);
    }
}
