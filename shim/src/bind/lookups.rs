//! Wraps the function pointers that `cuGetProcAddress` and its kin hand out.

use super::bindings::{Binding, Function};
use super::callbacks::Route;
use super::modules;
use crate::arch::Frame;
use crate::sys::pages::{self, Reader};
use crate::sys::{Lock, PerProcess};
use gputrack_apis::function_table;
use gputrack_apis::{Family, base_name};
use rustc_hash::FxHashMap;
use std::ffi::CString;

const LONGEST_NAME: usize = 256;

/// A function's address, its name, and the file that was there when it was handed out.
type Key = (usize, String, Option<usize>);

/// The functions that no library exports.
pub static HANDED_OUT: PerProcess<Lock<FxHashMap<Key, &'static Binding>>> = PerProcess::new();

/// Replaces the answer of a lookup that has just returned.
pub fn wrap_answer(asked: &Binding, frame: &mut Frame) -> Option<()> {
    if let Some(names) = function_table(asked.function().name()) {
        return wrap_table(asked.function(), names, frame);
    }
    let lookup = gputrack_apis::lookup(asked.function().name())?;
    let argument = |position: usize| frame.args[position - 1];
    let reader = Reader::default();
    let out = lookup.out_arg.map(argument);
    let answer = match out {
        Some(out) if frame.result as u32 == 0 => reader.read(out)?,
        Some(_) => return None,
        None => frame.result,
    };
    if answer == 0 || Binding::behind(answer).is_some() {
        return None;
    }
    let name = String::from_utf8(reader.c_string(argument(lookup.name_arg), LONGEST_NAME)).ok()?;
    let exported = modules::with(|modules| {
        let mut bindings = modules.bindings_at(answer);
        bindings.find(|binding| base_name(binding.function().name()) == base_name(&name))
    });
    let version = lookup.version_arg.map_or(0, |position| argument(position) as u32);
    let thunk = exported
        .or_else(|| {
            unexported(answer, gputrack_apis::versioned_symbol(&name, version), lookup.family)
        })?
        .thunk();
    match out {
        // SAFETY: the real function has just written its answer there.
        Some(out) if pages::is_writable(out) => unsafe {
            (out as *mut usize).write_unaligned(thunk)
        },
        Some(_) => {}
        None => frame.result = thunk,
    }
    Some(())
}

/// An older library leaves the last words as they were, so only its own functions are wrapped.
fn wrap_table(
    asked: &Function,
    names: impl Iterator<Item = &'static str>,
    frame: &Frame,
) -> Option<()> {
    let (family, file) = asked.family.zip(asked.file).filter(|_| frame.result as u32 == 0)?;
    let reader = Reader::default();
    for (place, name) in (frame.args[0]..).step_by(size_of::<usize>()).zip(names) {
        let function = reader.read(place).filter(|_| pages::is_writable(place))?;
        let home = modules::with(|modules| modules.at(function)?.file);
        if home.is_some_and(|home| home.index == file.index)
            && let Some(binding) = unexported(function, name.to_owned(), family.name)
        {
            // SAFETY: the real function has just written a pointer there.
            unsafe { (place as *mut usize).write_unaligned(binding.thunk()) };
        }
    }
    Some(())
}

fn unexported(address: usize, symbol: String, family: &str) -> Option<&'static Binding> {
    let family = Family::by_name(family).filter(|family| family.has_function(&symbol))?;
    let file = modules::with(|modules| modules.at(address)?.file);
    let mut known = HANDED_OUT.lock()?;
    let key = (address, symbol, file.map(|file| file.index));
    if let Some(binding) = known.get(&key) {
        return Some(binding);
    }
    let function = Function { symbol: CString::new(&*key.1).ok()?, family: Some(family), file };
    let binding = Binding::new(function, Route::Api, address)?;
    known.insert(key, binding);
    Some(binding)
}
