//! What a loaded module is to the shim.

use crate::elf::{Dynamic, is_this_shim};
use crate::settings;
use crate::sys::proc_file;
use gputrack_apis::Family;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub fn path_of(dynamic: &Dynamic) -> PathBuf {
    let name = dynamic.map.name().to_bytes();
    if name.is_empty() { proc_file("exe") } else { OsStr::from_bytes(name).into() }
}

/// Whether a module that looks a symbol up finds the shim's.
pub fn reaches_shim(all: &[Dynamic], name: &[u8]) -> bool {
    let first = all.iter().find(|dynamic| dynamic.find(name).is_some());
    first.is_some_and(|first| is_this_shim(first.map))
}

pub fn family_of(dynamic: &Dynamic) -> Option<&'static Family> {
    let names = [dynamic.soname().unwrap_or_default(), dynamic.map.name()]
        .map(|name| name.to_str().unwrap_or_default());
    let defines = |name: &str| dynamic.find(name.as_bytes()).is_some();
    Family::of_library(&names, &defines, &settings::get()?.options.families)
}
