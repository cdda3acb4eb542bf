//! Follows NCCL's groups and polls, to know when a promised object has come.

use super::Registry;
use crate::handles::objects::key::{Hidden, Key};
use crate::handles::rule::arguments::{arg, field32};
use crate::handles::rule::{Create, GroupOp, Place};
use crate::handles::state::contexts::ThreadScope;
use crate::handles::state::promises::Promise;
use crate::handles::{Call, Recorder};

const IN_PROGRESS: u32 = 7;

impl<A: Copy> Registry<A> {
    /// For a call that left its object null.
    pub(super) fn promise(
        &mut self,
        create: &Create,
        call: &impl Call,
        result: u64,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        let Place::At(out) = create.place else { return };
        if scope.group_depth == 0 && result as u32 != IN_PROGRESS {
            return;
        }
        let number = self.promises.next_number();
        self.enter(create, number, call, scope, recorder);
        let promise = Promise {
            stand_in: Key::new(create.kind, number, call),
            address: arg(call, out),
            source: Hidden::new(arg(call, 1)),
            group: scope.group,
        };
        self.promises.add(promise, recorder);
    }

    pub(super) fn follow_group(
        &mut self,
        op: GroupOp,
        call: &impl Call,
        result: u64,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        let Self { promises, entries, contexts, .. } = self;
        match (op, scope.group_depth) {
            (GroupOp::Start, 0) => (scope.group, scope.group_depth) = (contexts.new_parent(), 1),
            (GroupOp::Start, depth) => scope.group_depth = depth.saturating_add(1),
            (GroupOp::End, 1) => {
                let group = std::mem::take(&mut scope.group);
                scope.group_depth = 0;
                if result as u32 != IN_PROGRESS {
                    promises.collect(|promise| promise.group == group, call, entries, recorder);
                }
            }
            (GroupOp::End, depth) => scope.group_depth = depth.saturating_sub(1),
            // Inside a group nothing has been begun yet, so a poll says nothing of it.
            (GroupOp::Poll, 0) if result as u32 == 0 && field32(call, 2, 0) == Some(0) => {
                let source = Hidden::new(arg(call, 1));
                promises.collect(|promise| promise.source == source, call, entries, recorder);
            }
            (GroupOp::Poll, _) => {}
        }
    }
}
