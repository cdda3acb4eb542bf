//! What an object is filed under.

use super::entries::LOWEST_POINTER;
use super::parent::ParentId;
use crate::handles::Call;
use crate::handles::rule::kind::{Form, Kind};

/// An object's value with every bit flipped, so that no scan for pointers finds it in the registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Hidden(u64);

impl Hidden {
    pub fn new(value: u64) -> Self {
        Self(!value)
    }
    pub fn reveal(self) -> u64 {
        !self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub(crate) value: Hidden,
    /// The kind's address, mixed with the copy of the library or the share group whose values they are.
    pub(crate) namespace: u64,
}

impl Key {
    /// Its value, unless that is a small number, which could be found anywhere.
    pub fn pointer(self) -> Option<u64> {
        Some(self.value.reveal()).filter(|&value| value >= LOWEST_POINTER)
    }

    #[inline(always)]
    pub(crate) fn of_pointer(kind: &'static Kind, value: u64) -> Self {
        let namespace = std::ptr::from_ref(kind.namespace()).addr() as u64;
        Self { value: Hidden::new(value), namespace }
    }

    #[inline]
    pub(crate) fn new(kind: &'static Kind, value: u64, call: &impl Call) -> Self {
        Self::in_group(kind, value, call, ParentId::NONE)
    }

    /// For a kind that may be one of OpenGL's.
    #[inline]
    pub(crate) fn in_group(
        kind: &'static Kind,
        value: u64,
        call: &impl Call,
        group: ParentId,
    ) -> Self {
        let instance = match kind.form {
            Form::Pointer | Form::Repeatable => 0,
            Form::Int | Form::Serial => call.library_instance(),
            Form::Name => group.number(),
        };
        let key = Self::of_pointer(kind, value);
        Self { namespace: key.namespace ^ (u64::from(instance) << 32), ..key }
    }
}
