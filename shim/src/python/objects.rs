//! Reads CPython's objects, each only if it has the type that is expected.

use super::interpreter::Interpreter;
use crate::sys::pages::{Reader, SMALL_PAGE};
use std::ops::Range;

/// No line table is this long.
const LONGEST_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub struct Objects<'a> {
    pub python: &'a Interpreter,
    pub memory: &'a Reader,
}

impl Objects<'_> {
    pub fn field<T: bytemuck::Pod>(&self, object: usize, offset: usize) -> Option<T> {
        self.memory.read(object.checked_add(offset)?)
    }

    pub fn has_type(&self, object: usize, expected: usize) -> bool {
        self.field(object, self.python.layout.objects.header - 8) == Some(expected)
    }

    /// The number of a string's characters, a `bytes`' bytes or a code object's instructions.
    pub fn length(&self, object: usize) -> Option<usize> {
        self.field(object, self.python.layout.objects.header)
    }

    /// The contents of a `bytes`, if all of them can be read.
    pub fn bytes(&self, object: usize) -> Option<impl Iterator<Item = u8>> {
        let is_bytes = self.has_type(object, self.python.bytes_type);
        let length = self.length(object).filter(|&length| is_bytes && length < LONGEST_BYTES)?;
        // They follow the length and the hash.
        let start = object + self.python.layout.objects.header + 16;
        let (all, read) = (start..start + length, |at| self.memory.read::<u8>(at));
        let mut pages = all.clone().step_by(SMALL_PAGE).chain(all.clone().next_back());
        pages.all(|at| read(at).is_some()).then(|| all.map_while(read))
    }

    /// The last `most` characters of a `str`. A byte of a file's name that is not UTF-8 is a lone
    /// surrogate there, and U+FFFD here.
    pub fn string(&self, object: usize, most: usize) -> Option<String> {
        self.characters(object, |length| length.saturating_sub(most)..length)
    }

    pub fn start_of_string(&self, object: usize, most: usize) -> Option<String> {
        self.characters(object, |length| 0..length.min(most))
    }

    /// The items of what must be a tuple. From 3.14 on, they follow a hash.
    pub fn tuple(self, object: usize) -> impl Iterator<Item = usize> {
        let layout = self.python.layout;
        let first = layout.objects.header + if layout.minor < 14 { 8 } else { 16 };
        let length = self.length(object).unwrap_or(0);
        (0..length).map_while(move |index| self.field(object, first + 8 * index))
    }

    fn characters(&self, object: usize, part: impl Fn(usize) -> Range<usize>) -> Option<String> {
        let layout = &self.python.layout.objects;
        let is_string = self.has_type(object, self.python.string_type);
        let length = self.length(object).filter(|_| is_string)?;
        // It follows the length and the hash.
        let state = self.field::<u32>(object, layout.header + 16)? >> layout.kind_bit;
        let (width, is_compact, is_ascii) = (state as usize & 7, state & 8 != 0, state & 16 != 0);
        let start = is_compact.then_some(if is_ascii { layout.ascii } else { layout.non_ascii })?;
        let character = |index: usize| {
            let at = index.checked_mul(width)?.checked_add(start)?;
            let code = match width {
                1 => self.field::<u8>(object, at)?.into(),
                2 => self.field::<u16>(object, at)?.into(),
                4 => self.field::<u32>(object, at)?,
                _ => return None,
            };
            Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
        };
        part(length).map(character).collect()
    }
}
