//! What ends along with an object.

use super::Registry;
use crate::handles::objects::entry::Entry;
use crate::handles::objects::key::Key;
use crate::handles::objects::parent::{ParentId, Platform};
use crate::handles::rule::{Kind, Life, Op};
use crate::handles::state::contexts::ThreadScope;
use crate::handles::{Call, Recorder};

impl<A: Copy> Registry<A> {
    /// Frees an object that has left the registry, and all that ends with it.
    #[inline]
    pub(super) fn finish_release(
        &mut self,
        op: &Op,
        key: Key,
        entry: Entry<A>,
        call: &impl Call,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        entry.free(recorder);
        self.captures.forget(key.value);
        self.graphs.forget(key, recorder);
        self.share_groups.leave(key, &mut self.entries, recorder);
        let &Op::Release(kind, _) = op else { return };
        self.end_mapping(kind, key, call, recorder);
        if matches!(kind.life, Life::Parent) {
            self.end(entry.parent, recorder);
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
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        if let Some(mapping) = kind.mapped_as {
            self.entries.remove(Key::new(mapping, object.value.reveal(), call), recorder);
        }
    }

    /// The same as [`Self::end`], but the object with this key, which is the parent itself, stays.
    pub(super) fn empty(
        &mut self,
        parent: ParentId,
        key: Key,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        if let Some(entry) = self.entries.take(key) {
            self.end(parent, recorder);
            self.entries.insert(key, recorder, |_| entry);
        }
    }

    /// Releases all that ends with a context or other parent.
    pub(super) fn end(&mut self, parent: ParentId, recorder: &mut impl Recorder<Allocation = A>) {
        let graphs = &mut self.graphs;
        self.entries.remove_children(parent, recorder, |key, to| graphs.forget(key, to));
        self.captures.end_all_in(parent);
        self.share_groups.leave_ended(&mut self.entries, recorder);
    }
}
