//! Puts thunks in a module's own tables of functions, such as a C++ class's or a Python type's.

use super::bindings::{Binding, Function};
use super::callbacks::Route;
use super::library::path_of;
use crate::elf::{Dynamic, Elf, Segments, Writer, strings_of, with_file};
use crate::sys::sandbox;
use object::LittleEndian;
use object::elf::{STT_FUNC, STT_OBJECT, Sym64};
use rustc_hash::FxHashMap;
use std::ffi::CStr;

/// A place in such a table, and the function that it stands for.
#[derive(Clone, Copy)]
pub struct TableSlot {
    pub address: usize,
    pub function: usize,
}

/// Routes all of the slots, in their order, or stops at the first that the system forbids.
///
/// # Safety
/// Each must be an aligned word of the module, through which that function is called with no more
/// arguments than fit in the integer registers.
pub unsafe fn route(
    segments: Segments,
    slots: impl IntoIterator<Item = (TableSlot, Route)>,
) -> Option<()> {
    let mut writer = Writer::new(segments);
    slots.into_iter().try_for_each(|(slot, route)| {
        let function = Function { symbol: Default::default(), family: None, file: None };
        let thunk = Binding::new(function, route, slot.function)?.thunk();
        // SAFETY: the caller's promise, and the thunk leads to the function.
        unsafe { writer.write(slot.address, thunk) }
    })
}

/// The virtual functions of the classes whose mangled names end so, each with its own mangled name.
pub fn virtual_functions(
    dynamic: &Dynamic,
    segments: Segments,
    class_ending: &str,
) -> Option<Vec<(String, TableSlot)>> {
    sandbox::allows_files().then_some(())?;
    with_file(&path_of(dynamic), segments.build_id(), |elf: &Elf| {
        // A stripped library may export all that is needed.
        let all = [elf.elf_symbol_table(), elf.elf_dynamic_symbol_table()];
        let symbols = all.into_iter().find(|table| !table.is_empty())?;
        let names = strings_of(elf, symbols)?;
        let of_kind = |kind| symbols.iter().filter(move |it| it.st_type() == kind);
        let onwards =
            |symbol: &Sym64<LittleEndian>| names.get(symbol.st_name.get(LittleEndian) as usize..);
        let name = |symbol| CStr::from_bytes_until_nul(onwards(symbol)?).ok()?.to_str().ok();
        let start = |symbol: &Sym64<LittleEndian>| {
            dynamic.map.bias.wrapping_add(symbol.st_value.get(LittleEndian) as usize)
        };
        let vtables = of_kind(STT_OBJECT)
            .filter(|symbol| onwards(symbol).is_some_and(|name| name.starts_with(b"_ZTV")))
            .filter(|symbol| name(symbol).is_some_and(|name| name.ends_with(class_ending)));
        let mut slots: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for vtable in vtables {
            let words = vtable.st_size.get(LittleEndian) as usize / size_of::<usize>();
            for address in (start(vtable)..).step_by(size_of::<usize>()).take(words) {
                slots.entry(segments.word(address)?).or_default().push(address);
            }
        }
        let mut found = Vec::new();
        for symbol in of_kind(STT_FUNC) {
            let function = start(symbol);
            for &address in slots.get(&function).into_iter().flatten() {
                found.push((name(symbol)?.to_owned(), TableSlot { address, function }));
            }
        }
        Some(found)
    })
}

/// The first slot of a class's one vtable, found without symbols by the name in its type information.
pub fn vtable(module: Segments, class: &str) -> Option<usize> {
    let name = format!("{class}\0");
    let is_name =
        |at: usize| module.bytes(at..at.saturating_add(name.len())) == Some(name.as_bytes());
    let word = size_of::<usize>();
    let information = module.data_words().find(|at| module.word(at + word).is_some_and(is_name))?;
    // A vtable starts with an offset of 0 and that information.
    let is_start =
        |&at: &usize| module.word(at + word) == Some(information) && module.word(at) == Some(0);
    let mut starts = module.data_words().filter(is_start);
    Some(starts.next().filter(|_| starts.next().is_none())? + 2 * word)
}
