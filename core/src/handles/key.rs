//! What an object is filed under.

use super::Call;
use super::kind::{Form, Kind};
use super::parent::ParentId;

/// An object's value with every bit flipped, so that no scan for pointers finds it in the book.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Hidden(u64);

impl Hidden {
    pub fn new(value: u64) -> Self {
        Self(!value)
    }
    pub fn reveal(self) -> u64 {
        !self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub value: Hidden,
    /// The kind's address, mixed with the copy of the library or the share group whose values they are.
    pub namespace: u64,
}

impl Key {
    #[inline]
    pub fn new(kind: &'static Kind, value: u64, call: &impl Call) -> Self {
        Self::in_group(kind, value, call, ParentId::NONE)
    }

    /// For a kind that may be one of OpenGL's.
    #[inline]
    pub fn in_group(kind: &'static Kind, value: u64, call: &impl Call, group: ParentId) -> Self {
        let instance = match kind.form {
            Form::Pointer | Form::Repeatable => 0,
            Form::Int | Form::Serial => call.library_instance(),
            Form::Name => group.number(),
        };
        let address = std::ptr::from_ref(kind.namespace()).addr() as u64;
        Self { value: Hidden::new(value), namespace: address ^ (u64::from(instance) << 32) }
    }
}
