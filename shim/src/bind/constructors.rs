//! Brackets a GPU library's constructors, so that what they keep gets a source of its own.
//!
//! The library gets a new list of constructors: a thunk, its own, and a last one. The loader still
//! calls each itself.

use super::bindings::{Binding, Function, nothing};
use super::callbacks::{self, Route};
use super::files::File;
use crate::elf::{Dynamic, Segments, Writer, tag};

/// The list that the loader now reads.
pub struct Bracket {
    begin: &'static Binding,
    _list: Vec<usize>,
}

impl Bracket {
    /// # Safety
    /// The module must be relocated, and its constructors either not begun or done.
    pub unsafe fn make(
        dynamic: &Dynamic,
        segments: Segments,
        file: &'static File,
        earlier: Option<&Self>,
    ) -> Option<Self> {
        let (place, size) = (dynamic.entry(tag::INIT_ARRAY)?, dynamic.entry(tag::INIT_ARRAYSZ)?);
        let start = dynamic.map.bias.wrapping_add(place.value);
        let own: &[usize] =
            bytemuck::try_cast_slice(segments.bytes(start..start + size.value)?).ok()?;
        let function =
            || Function { symbol: Default::default(), family: file.family, file: Some(file) };
        let route = Route::Surround(callbacks::get().begin_load, None);
        let new = || Binding::new(function(), route, nothing as *const () as usize);
        let begin = earlier.map(|earlier| earlier.begin).or_else(new)?;
        let list = [&[begin.thunk()], own, &[callbacks::get().end_load as usize]].concat();
        let mut writer = Writer::new(segments);
        // SAFETY: the new list runs the same constructors in the same order. The two words share a
        // segment, and nobody reads them while the loader's lock is held.
        unsafe {
            writer.write(&raw const size.value as usize, size.value)?;
            writer.write(
                &raw const place.value as usize,
                (list.as_ptr() as usize).wrapping_sub(dynamic.map.bias),
            )?;
            writer.write(&raw const size.value as usize, size_of_val(&*list));
        }
        Some(Self { begin, _list: list })
    }
}
