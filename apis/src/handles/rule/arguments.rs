//! Reads a call's arguments, and the structures that they point to.

use crate::handles::{Actor, Call};

pub(crate) fn arg(call: &impl Call, position: u8) -> u64 {
    call.arg(position.into())
}

/// The upper half of a 32-bit argument's register is undefined.
pub(crate) fn arg32(call: &impl Call, position: u8) -> u32 {
    arg(call, position) as u32
}

pub(crate) fn field(call: &impl Call, position: u8, offset: u64) -> Option<u64> {
    call.read_u64(address(call, position, offset)?)
}

pub(crate) fn field32(call: &impl Call, position: u8, offset: u64) -> Option<u32> {
    call.read_u32(address(call, position, offset)?)
}

/// Who holds what a call hands out through `position`: the application, if that is its own argument.
pub(crate) fn holder(call: &impl Call, position: u8) -> Actor {
    match call.actor() {
        Actor::Library if call.is_outer_argument(arg(call, position)) => Actor::Application,
        actor => actor,
    }
}

fn address(call: &impl Call, position: u8, offset: u64) -> Option<u64> {
    Some(arg(call, position)).filter(|&start| start != 0)?.checked_add(offset)
}
