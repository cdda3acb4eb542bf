//! Follows the calls that make a context current, or retain and reset a primary one.

use super::Registry;
use crate::handles::objects::key::Key;
use crate::handles::objects::parent::{ParentId, Platform};
use crate::handles::rule::arguments::{arg, arg32, field};
use crate::handles::rule::{ContextOp, Kind};
use crate::handles::state::contexts::ThreadScope;
use crate::handles::table::CUDA_CONTEXT;
use crate::handles::{Call, Recorder};

impl<A: Copy> Registry<A> {
    pub(super) fn follow_context(
        &mut self,
        platform: Platform,
        op: ContextOp,
        call: &impl Call,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        let primary = |position| ParentId::primary(platform, arg32(call, position));
        // A context that the registry never saw made is a green one, or a primary one that the runtime
        // retained by private means. Either ends with the thread's device.
        let named = || {
            let context = arg(call, 1);
            let made = self.parent_id(&CUDA_CONTEXT, context, call);
            made.or_else(|| self.contexts.primary_with(context)).unwrap_or(ParentId::NONE)
        };
        match op {
            ContextOp::SetDevice => scope.set_device(platform, arg32(call, 1)),
            ContextOp::SetCurrent if arg(call, 1) == 0 => scope.pop(platform),
            ContextOp::SetCurrent => scope.set(platform, named()),
            ContextOp::Push => scope.push(platform, named()),
            ContextOp::Pop => scope.pop(platform),
            ContextOp::RetainPrimary(device) | ContextOp::PushPrimary(device) => {
                let context = field(call, 1, 0).unwrap_or(0);
                self.contexts.retain_primary(primary(device), context, recorder);
                if matches!(op, ContextOp::PushPrimary(_)) {
                    scope.push(platform, primary(device));
                }
            }
            ContextOp::ReleasePrimary => {
                if self.contexts.release_primary(primary(1)) {
                    self.end(primary(1), recorder);
                }
            }
            ContextOp::ResetPrimary => self.end(primary(1), recorder),
            ContextOp::ResetDevice => {}
        }
    }

    pub(super) fn parent_id(
        &self,
        kind: &'static Kind,
        value: u64,
        call: &impl Call,
    ) -> Option<ParentId> {
        self.entries.get(Key::new(kind, value, call)).map(|entry| entry.parent)
    }
}
