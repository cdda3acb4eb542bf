//! A module's file, for the symbols that the loader does not map.

use crate::sys::pages;
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object};
use rustix::mm::{self, MapFlags, ProtFlags};
use std::path::Path;

pub type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// Lends the file and the strings of its symbol table, if it has the build ID that is loaded.
pub fn with_file<T>(
    path: &Path,
    build_id: Option<&[u8]>,
    read: impl FnOnce(&Elf, &[u8]) -> Option<T>,
) -> Option<T> {
    let file = std::fs::File::open(path).ok()?;
    let length = rustix::fs::fstat(&file).ok()?.st_size as usize;
    // SAFETY: it is a new, private mapping.
    let start = unsafe {
        mm::mmap(std::ptr::null_mut(), length, ProtFlags::READ, MapFlags::PRIVATE, &file, 0)
    }
    .ok()?;
    // SAFETY: the mapping is that long, and the file is no more likely to change than the code
    // that runs from it.
    let bytes: &[u8] = unsafe { std::slice::from_raw_parts(start.cast(), length) };
    let result = Elf::parse(bytes).ok().and_then(|elf| {
        let names = elf.elf_section_table().section(elf.elf_symbol_table().string_section());
        let names = names.ok()?.data(LittleEndian, bytes).ok()?;
        (elf.build_id().ok()? == build_id).then(|| read(&elf, names))?
    });
    // SAFETY: nothing borrowed from it is left.
    unsafe { pages::unmap(start.cast(), length) };
    result
}
