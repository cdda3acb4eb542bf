//! The memory that a call allocates or frees, for whoever needs to know what lies at an address.

use super::parent::Platform;
use crate::Resource;
use crate::handles::Call;
use crate::handles::rule::arguments::field32;
use crate::handles::rule::size::Size;
use crate::handles::rule::{Create, Form, Kind, Op, Rule, VirtualOp};
use crate::handles::state::contexts::ThreadScope;

pub struct Memory {
    pub start: usize,
    pub size: usize,
    /// None if it is pinned.
    pub device: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Request {
    pub resource: Resource,
    pub size: u64,
    /// The one that the memory would have been recorded for, and the thread's current one.
    pub device: Option<u32>,
    pub current: Option<u32>,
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
    let Op::Create(create @ Create { kind, place, .. }) = &rule.op else { return None };
    (is_memory(kind) && rule.worked(result)).then_some(())?;
    let (start, (resource, size)) = (place.read(kind.form, call, result)?, create.size(call)?);
    let of_parent = scope.parent_of(kind, create.holder(call)).device();
    let device = of_parent.or(scope.current(Platform::Cuda).device()).unwrap_or(0);
    let device = (resource != Resource::Pinned).then_some(device);
    Some(Memory { start: start as usize, size: size as usize, device })
}

/// The start of what the call is about to free.
pub fn freed(rule: &Rule, call: &impl Call) -> Option<usize> {
    let Op::Release(kind, place) = rule.op else { return None };
    is_memory(kind).then(|| place.read(kind.form, call, 0))?.map(|start| start as usize)
}

/// The statuses for a lack of memory in CUDA and HIP, in Vulkan, and in Level Zero.
const OUT_OF_MEMORY: [i32; 5] = [2, -1, -2, 0x7000_0002, 0x7000_0003];
/// OpenCL's, with the one for a buffer that is larger than the device allows.
const OUT_OF_CL_MEMORY: [i32; 4] = [-4, -5, -6, -61];

/// What a call that has failed asked for, if memory was short. The size is 0 where it is an output.
pub fn refused(rule: &Rule, call: &impl Call, result: u64, scope: &ThreadScope) -> Option<Request> {
    let ((resource, size), kind) = match rule.op {
        Op::Create(Create { bytes, kind, .. }) => (bytes?, Some(kind)),
        Op::Virtual(VirtualOp::Create) => ((Resource::Device, Size::Arg(2)), None),
        _ => return None,
    };
    let (is_full, size) = match size {
        Size::ClBuffer(flags) => {
            (OUT_OF_CL_MEMORY.contains(&(field32(call, flags + 3, 0)? as i32)), size.read(call)?)
        }
        Size::Pitch | Size::Pitch32 | Size::Pitch3D => {
            (OUT_OF_MEMORY.contains(&(result as i32)), 0)
        }
        _ => (OUT_OF_MEMORY.contains(&(result as i32)), size.read(call).unwrap_or(0)),
    };
    let device = kind.and_then(|kind| scope.parent_of(kind, call.actor()).device());
    is_full.then_some(Request {
        resource,
        size,
        device,
        current: scope.current(Platform::Cuda).device(),
    })
}
