//! Where a call has an object's value.

use super::arguments::{arg, arg32, field, field32};
use super::kind::Form;
use crate::handles::Call;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Returned,
    Arg(u8),
    /// The argument points to it.
    At(u8),
    /// At this offset of the structure that the argument points to.
    Field(u8, u8),
    /// The 32-bit ABI of the driver's oldest functions.
    Arg32(u8),
    At32(u8),
}

impl Place {
    /// None for a null or unreadable object.
    #[inline(always)]
    pub fn read(self, form: Form, call: &impl Call, result: u64) -> Option<u64> {
        let value = match (self, form.is_narrow()) {
            (Self::Returned, true) => (result as u32).into(),
            (Self::Returned, false) => result,
            (Self::Arg32(n), _) | (Self::Arg(n), true) => arg32(call, n).into(),
            (Self::At32(n), _) | (Self::At(n), true) => field32(call, n, 0)?.into(),
            (Self::Arg(n), false) => arg(call, n),
            (Self::At(n), false) => field(call, n, 0)?,
            (Self::Field(n, offset), _) => field(call, n, offset.into())?,
        };
        (value != 0 || form == Form::Int).then_some(value)
    }
}

/// The objects in the array that an argument points to, as far as it is readable.
pub(crate) fn array(
    form: Form,
    call: &impl Call,
    position: u8,
    length: u32,
) -> impl Iterator<Item = u64> {
    let item = move |index| match form.is_narrow() {
        true => field32(call, position, index * 4).map(u64::from),
        false => field(call, position, index * 8),
    };
    // OpenGL's lengths are signed, and a call with a negative one does nothing.
    let length = u64::try_from(length as i32).unwrap_or(0);
    (0..length).map_while(item).filter(|&value| value != 0)
}
