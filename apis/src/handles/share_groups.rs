//! OpenGL contexts that share their objects. The objects end with the last of those contexts.

use rustc_hash::FxHashMap;

use super::Accounts;
use super::entries::{Entries, has_room};
use super::key::Key;
use super::parent::ParentId;

/// Each context's group.
#[derive(Default)]
pub(super) struct ShareGroups(FxHashMap<Key, ParentId>);

impl ShareGroups {
    pub fn of(&self, context: Key) -> Option<ParentId> {
        self.0.get(&context).copied()
    }

    pub fn add(&mut self, context: Key, group: ParentId, accounts: &mut impl Accounts) {
        if has_room(&mut self.0, accounts) {
            self.0.insert(context, group);
        }
    }

    /// For any object that is destroyed.
    #[inline]
    pub fn leave<C: Copy>(
        &mut self,
        context: Key,
        entries: &mut Entries<C>,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        if !self.0.is_empty()
            && let Some(group) = self.0.remove(&context)
            && !self.0.values().any(|&other| other == group)
        {
            entries.remove_children(group, accounts, |_, _| ());
        }
    }

    /// After a display has ended, and taken contexts with it. There are few of them.
    pub fn leave_ended<C: Copy>(
        &mut self,
        entries: &mut Entries<C>,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        while let Some(&context) = self.0.keys().find(|&&key| entries.get(key).is_none()) {
            self.leave(context, entries, accounts);
        }
    }
}
