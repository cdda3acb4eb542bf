//! The variables of a frame, and the attributes of an object that has no dictionary for them.
//!
//! Asking the interpreter for either would make a dictionary, which keeps what it has alive.

use super::frames::{Frame, LONGEST_FILE, LONGEST_FUNCTION, REFERENCE_TAGS, addresses};
use super::layout::Position;
use super::objects::Objects;
use gputrack_ledger::Origin;

pub struct Locals {
    pub file: String,
    pub function: String,
    /// That the function begins on.
    pub line: u32,
    pub names: Vec<usize>,
    values: usize,
}

/// Where a thread's frames are, innermost first.
pub fn frames_of(objects: Objects, state: usize) -> impl Iterator<Item = usize> {
    let layout = objects.python.layout;
    let first =
        layout.thread.to_frame.iter().try_fold(state, |at, &field| objects.field(at, field));
    addresses(objects, first.unwrap_or(0))
}

/// Those of a frame object, or of a generator whose type has this size.
pub fn locals_in(objects: Objects, object: usize, size: Option<usize>) -> Option<Locals> {
    let layout = objects.python.layout;
    match (layout.frame.position, size) {
        (Position::Index { .. }, Some(_)) => None,
        (Position::Index { .. }, None) => Locals::of(objects, object),
        (_, None) => Locals::of(objects, objects.field(object, layout.objects.header + 8)?),
        // A generator ends with its frame. Its type's size counts none of that, a word or its fields.
        (_, Some(size)) => [0, 8, layout.frame.locals()]
            .into_iter()
            .find_map(|part| Locals::of(objects, object + size.checked_sub(part)?)),
    }
}

impl Locals {
    pub fn of(objects: Objects, frame: usize) -> Option<Self> {
        let values = frame + objects.python.layout.frame.locals();
        Some(Self { values, ..Self::of_code(objects, Frame::code_of(objects, frame)?)? })
    }

    /// With names and no values. None for anything but code.
    pub fn of_code(objects: Objects, code: usize) -> Option<Self> {
        objects.has_type(code, objects.python.code_type).then_some(())?;
        let layout = &objects.python.layout.code;
        // How far before the file the tuples of names are: plain variables, then cells, then free ones.
        let tuples: &[usize] = if objects.python.layout.minor < 11 { &[32, 16, 24] } else { &[16] };
        let tuples = tuples.iter().filter_map(|before| objects.field(code, layout.file - before));
        Some(Self {
            file: objects.string(objects.field(code, layout.file)?, LONGEST_FILE)?,
            function: objects.string(objects.field(code, layout.function)?, LONGEST_FUNCTION)?,
            line: objects.field(code, layout.first_line)?,
            names: tuples.flat_map(|tuple| objects.tuple(tuple)).collect(),
            values: 0,
        })
    }

    pub fn origin(&self) -> Origin {
        Origin::of(&self.file, &self.function)
    }

    /// Each name that has an object, with it.
    pub fn variables(&self, objects: Objects) -> impl Iterator<Item = (usize, usize)> {
        self.names.iter().enumerate().filter_map(move |(index, &name)| {
            let reference: usize = objects.field(self.values, 8 * index)?;
            // Both tags together mark a small integer.
            let value = Some(reference & !REFERENCE_TAGS).filter(|&value| value != 0)?;
            (reference & REFERENCE_TAGS != REFERENCE_TAGS).then_some((name, value))
        })
    }
}

/// Each name with its value. The object's type has these flags, this size and this `tp_as_buffer`.
pub fn inline_attributes(
    objects: Objects,
    object: usize,
    kind: (usize, usize, usize),
) -> Vec<(usize, usize)> {
    const INLINE_VALUES: usize = 1 << 2;
    const MANAGED_DICT: usize = 1 << 4;
    let (flags, size, buffer) = kind;
    let read = || {
        let values = match objects.python.layout.minor {
            11 if flags & MANAGED_DICT != 0 => objects.field(object - 32, 0)?,
            12 if flags & MANAGED_DICT != 0 => {
                objects.field::<usize>(object - 24, 0).filter(|tagged| tagged & 1 != 0)? + 1
            }
            13.. if flags & INLINE_VALUES != 0 => object + size + 8,
            _ => return None,
        };
        // A class has the keys that its objects share after its buffer functions and its three names.
        let keys: usize = objects.field(buffer, 40)?;
        let (index_bytes, count): (u8, usize) = (objects.field(keys, 9)?, objects.field(keys, 24)?);
        let entries = keys + 32 + 1usize.checked_shl(index_bytes.into())?;
        let pair = |index: usize| {
            Some((objects.field(entries, 16 * index)?, objects.field(values, 8 * index)?))
        };
        Some((0..count.min(64)).filter_map(pair).collect())
    };
    read().unwrap_or_default()
}
