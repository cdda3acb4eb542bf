//! Follows the calls that make a context current, or retain and reset a primary one.

use super::Book;
use crate::handles::arguments::{arg, arg32, field};
use crate::handles::contexts::ThreadScope;
use crate::handles::key::Key;
use crate::handles::parent::{ParentId, Platform};
use crate::handles::rule::{ContextOp, Kind};
use crate::handles::table::CUDA_CONTEXT;
use crate::handles::{Accounts, Call};

impl<C: Copy> Book<C> {
    pub(super) fn follow_context(
        &mut self,
        platform: Platform,
        op: ContextOp,
        call: &impl Call,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        let primary = |position| ParentId::primary(platform, arg32(call, position));
        // A context that the book never saw made is a green one, or a primary one that the runtime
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
                self.contexts.retain_primary(primary(device), context, accounts);
                if matches!(op, ContextOp::PushPrimary(_)) {
                    scope.push(platform, primary(device));
                }
            }
            ContextOp::ReleasePrimary => {
                if self.contexts.release_primary(primary(1)) {
                    self.end(primary(1), accounts);
                }
            }
            ContextOp::ResetPrimary => self.end(primary(1), accounts),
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
