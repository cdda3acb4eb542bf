//! A module's file, for the symbols that the loader does not map.

use crate::sys::pages;
use object::elf::FileHeader64;
use object::read::elf::{ElfFile64, SectionHeader, SymbolTable};
use object::{LittleEndian, Object};
use rustix::mm::{self, MapFlags, ProtFlags};
use std::path::Path;

pub type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// Lends the file, if it has the build ID that is loaded.
pub fn with_file<T>(
    path: &Path,
    build_id: Option<&[u8]>,
    read: impl FnOnce(&Elf) -> Option<T>,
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
    let result = Elf::parse(bytes)
        .ok()
        .and_then(|elf| (elf.build_id().ok()? == build_id).then(|| read(&elf))?);
    // SAFETY: nothing borrowed from it is left.
    unsafe { pages::unmap(start.cast(), length) };
    result
}

pub fn strings_of<'a>(
    elf: &Elf<'a>,
    symbols: &SymbolTable<FileHeader64<LittleEndian>>,
) -> Option<&'a [u8]> {
    let section = elf.elf_section_table().section(symbols.string_section()).ok()?;
    section.data(LittleEndian, elf.data()).ok()
}
