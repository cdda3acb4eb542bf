//! Questions about a library's file.

use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, Object, ObjectSymbol, ReadCache, elf};
use std::fs::File;
use std::path::Path;

/// The name by which programs that were linked with it ask for it.
pub fn soname(path: &Path) -> Option<String> {
    let data = ReadCache::new(File::open(path).ok()?);
    let file = ElfFile64::<Endianness, _>::parse(&data).ok()?;
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let (entries, strings) = sections.dynamic(endian, &data).ok()??;
    let entry = entries.iter().find(|entry| entry.d_tag(endian) == elf::DT_SONAME)?;
    let name = sections.strings(endian, &data, strings).ok()?.get(entry.val32(endian)?).ok()?;
    String::from_utf8(name.to_vec()).ok()
}

pub fn exports(path: &Path, function: &str) -> bool {
    let Ok(data) = File::open(path).map(ReadCache::new) else { return false };
    ElfFile64::<Endianness, _>::parse(&data).is_ok_and(|file| {
        file.dynamic_symbols().any(|symbol| symbol.is_definition() && symbol.name() == Ok(function))
    })
}

/// `libcufft`, with no folder or version, and without the hash that a wheel gives its own copy.
pub fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    let name = name.split_once(".so").map_or(name, |(stem, _)| stem);
    let is_hash = |end: &str| end.len() >= 8 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.rsplit_once('-').filter(|(_, end)| is_hash(end)).map_or(name, |(stem, _)| stem)
}
