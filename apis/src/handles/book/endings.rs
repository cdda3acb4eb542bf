//! What ends along with an object.

use super::Book;
use crate::handles::contexts::ThreadScope;
use crate::handles::entry::Entry;
use crate::handles::key::Key;
use crate::handles::parent::{ParentId, Platform};
use crate::handles::rule::{Kind, Life, Op};
use crate::handles::{Accounts, Call};

impl<C: Copy> Book<C> {
    /// Refunds an object that has left the book, and all that ends with it.
    #[inline]
    pub(super) fn finish_release(
        &mut self,
        op: &Op,
        key: Key,
        entry: Entry<C>,
        call: &impl Call,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        entry.refund(accounts);
        self.captures.forget(key.value);
        self.graphs.forget(key, accounts);
        self.share_groups.leave(key, &mut self.entries, accounts);
        let &Op::Release(kind, _) = op else { return };
        self.end_mapping(kind, key, call, accounts);
        if matches!(kind.life, Life::Parent) {
            self.end(entry.parent, accounts);
            if scope.current(Platform::Cuda) == entry.parent {
                scope.pop(Platform::Cuda);
            }
        }
    }

    #[inline]
    pub(super) fn end_mapping(
        &mut self,
        kind: &Kind,
        object: Key,
        call: &impl Call,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        if let Some(mapping) = kind.mapped_as {
            self.entries.remove(Key::new(mapping, object.value.reveal(), call), accounts);
        }
    }

    /// Releases all that ends with a context or other parent.
    pub(super) fn end(&mut self, parent: ParentId, accounts: &mut impl Accounts<Charge = C>) {
        accounts.end_young(parent);
        let graphs = &mut self.graphs;
        self.entries.remove_children(parent, accounts, |key, to| graphs.forget(key, to));
        self.captures.end_all_in(parent);
        self.share_groups.leave_ended(&mut self.entries, accounts);
    }
}
