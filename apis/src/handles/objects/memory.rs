//! The memory that a call allocates or frees, for whoever needs to know what lies at an address.

use super::parent::Platform;
use super::plain;
use crate::Resource;
use crate::handles::Call;
use crate::handles::rule::{Create, Form, Kind, Op, Rule};
use crate::handles::state::contexts::ThreadScope;

pub struct Memory {
    pub start: usize,
    pub size: usize,
    /// None if it is pinned.
    pub device: Option<u32>,
}

fn is_memory(kind: &Kind) -> bool {
    kind.handle.is_none() && kind.form == Form::Pointer
}

pub fn allocated(
    rule: &Rule,
    call: &impl Call,
    result: u64,
    scope: &ThreadScope,
) -> Option<Memory> {
    let Op::Create(Create { kind, .. }) = rule.op else { return None };
    (is_memory(kind) && plain::worked(rule, result)).then_some(())?;
    let object = plain::created(rule, call, result, scope)?;
    let (resource, size) = object.bytes?;
    let device = object.parent.device().or(scope.current(Platform::Cuda).device()).unwrap_or(0);
    let device = (resource != Resource::Pinned).then_some(device);
    Some(Memory { start: object.key.value.reveal() as usize, size: size as usize, device })
}

/// The start of what the call is about to free.
pub fn freed(rule: &Rule, call: &impl Call) -> Option<usize> {
    matches!(rule.op, Op::Release(kind, _) if is_memory(kind)).then_some(())?;
    Some(plain::named(rule, call, 0)?.value.reveal() as usize)
}
