//! What the book tells of its changes to.

use super::entry::Entry;
use super::key::Key;
use super::parent::ParentId;
use super::{Actor, HandleType};
use crate::Resource;

/// Where the book's gains and losses go.
pub trait Accounts {
    type Charge: Copy;
    /// `handle_type` is set for `Resource::Handle` only.
    fn charge(
        &mut self,
        resource: Resource,
        handle_type: Option<&'static HandleType>,
        amount: u64,
        holder: Actor,
    ) -> Option<Self::Charge>;
    fn refund(&mut self, charge: Self::Charge);
    /// Keeps the charge with the call that made it, under another holder.
    fn transfer(&mut self, charge: Self::Charge, holder: Actor) -> Self::Charge;
    /// The book could not grow, so a handle went unrecorded.
    fn out_of_memory(&mut self);
    /// The call has handed out a file descriptor, which `holder` must close.
    #[doc(hidden)]
    fn hand_out_descriptor(&mut self, _descriptor: i32, _holder: Actor) {}
    /// Gives up an object that has been kept outside the book, with its charges made. It counts as
    /// filed from here on.
    #[doc(hidden)]
    fn take_young(&mut self, _key: Key) -> Option<Entry<Self::Charge>> {
        None
    }
    /// Refunds the objects outside the book that end with a parent.
    #[doc(hidden)]
    fn end_young(&mut self, _parent: ParentId) {}
    /// A key has entered the book, or left it.
    #[doc(hidden)]
    fn count_filed(&mut self, _key: Key, _change: i8) {}
}

impl<C: Copy> Entry<C> {
    pub fn refund(&self, accounts: &mut impl Accounts<Charge = C>) {
        self.charges.into_iter().flatten().for_each(|charge| accounts.refund(charge));
    }

    pub(super) fn hand_to(&mut self, holder: Actor, accounts: &mut impl Accounts<Charge = C>) {
        if self.holder != holder {
            self.holder = holder;
            self.charges = self.charges.map(|charge| Some(accounts.transfer(charge?, holder)));
        }
    }
}
