//! Finds debug information that is kept in another file, where gdb looks for it.

use super::elf::Elf;
use gimli::Reader as _;
use gputrack_ledger::files::hex;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// Where distributions install debug files.
pub const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// The file that a module's debug information was moved to, by its build ID or its debuglink.
pub fn debug_file(module: &Elf, system: &Path) -> Option<Elf> {
    let (name, checksum) = debug_link(module).unzip();
    let folder = folder_of(module)?;
    let folders = [folder.join(".debug"), system.join(folder.strip_prefix("/").ok()?), folder];
    let linked = folders.iter().filter_map(|folder| Some(folder.join(name.as_ref()?)));
    let paths = module.build_id.iter().filter_map(|id| by_build_id(id, system)).chain(linked);
    // A file that is left from another build would name the wrong lines.
    let belongs = |file: &Elf| match &module.build_id {
        Some(id) => file.build_id.as_ref() == Some(id),
        None => file.checksum() == checksum,
    };
    paths.filter_map(|path| Elf::open(&path)).filter(|file| file.path != module.path).find(belongs)
}

/// The file into which dwz has moved the entries and strings that several debug files share.
pub fn supplement(file: &Elf, system: &Path) -> Option<Elf> {
    let (name, id) = gnu_supplement_link(file).or_else(|| standard_supplement_link(file))?;
    let paths = [Some(folder_of(file)?.join(name)), by_build_id(&id, system)];
    paths.iter().flatten().filter_map(|path| Elf::open(path)).find(|found| {
        let own = standard_supplement_link(found).map(|(_, id)| id).or(found.build_id.clone());
        own.as_ref() == Some(&id)
    })
}

/// A relative link starts from the file itself, which is often reached through a symbolic link.
fn folder_of(file: &Elf) -> Option<PathBuf> {
    Some(file.path.canonicalize().ok()?.parent()?.to_owned())
}

fn by_build_id(id: &str, system: &Path) -> Option<PathBuf> {
    let (folder, name) = id.split_at_checked(2)?;
    Some(system.join(format!(".build-id/{folder}/{name}.debug")))
}

/// A name, and at the section's end the CRC-32 of that file.
fn debug_link(module: &Elf) -> Option<(OsString, u32)> {
    let mut section = module.debug_section(".gnu_debuglink");
    let name = OsString::from_vec(section.string_at(0).ok()?);
    section.skip(section.len().checked_sub(size_of::<u32>())?).ok()?;
    Some((name, section.read_u32().ok()?))
}

/// A path, and then that file's build ID.
fn gnu_supplement_link(file: &Elf) -> Option<(OsString, String)> {
    let mut section = file.debug_section(".gnu_debugaltlink");
    let name = section.read_null_terminated_slice().ok()?.to_slice().ok()?.into_owned();
    Some((OsString::from_vec(name), hex(&section.to_slice().ok()?)))
}

/// DWARF 5's: a version, a flag, a path, and a checksum that the supplement repeats.
fn standard_supplement_link(file: &Elf) -> Option<(OsString, String)> {
    let mut section = file.debug_section(".debug_sup");
    section.skip(size_of::<u16>() + size_of::<u8>()).ok()?;
    let name = section.read_null_terminated_slice().ok()?.to_slice().ok()?.into_owned();
    let length = section.read_uleb128().ok()? as usize;
    Some((OsString::from_vec(name), hex(&section.split(length).ok()?.to_slice().ok()?)))
}
