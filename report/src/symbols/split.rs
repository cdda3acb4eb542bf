//! Split DWARF, where a unit's entries are in a `.dwo` file or in the module's `.dwp` package.

use super::elf::Elf;
use super::reader::Reader;
use super::scopes::{self, Scopes};
use super::strings::{Strings, Text};
use super::{lines, names};
use gimli::{Dwarf, DwarfPackage, SectionId, UnitRef};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

fn section(elf: &Elf, id: SectionId) -> gimli::Result<Reader> {
    Ok(id.dwo_name().map(|name| elf.debug_section(name)).unwrap_or_default())
}

pub fn package(module: &Elf) -> Option<DwarfPackage<Reader>> {
    let mut path = module.path.clone().into_os_string();
    path.push(".dwp");
    let elf = Elf::open(path.as_ref())?;
    DwarfPackage::load(|id| section(&elf, id), Reader::default()).ok()
}

fn object(skeleton: UnitRef<Reader>, strings: &Strings) -> Option<Dwarf<Reader>> {
    let name = Text::of(skeleton, skeleton.dwo_name().ok()??)?;
    let mut parts: Vec<_> = lines::compilation_directory(skeleton).into_iter().collect();
    parts.push(name);
    strings.read(&mut parts);
    let path: PathBuf = parts.iter().filter_map(Text::bytes).map(OsStr::from_bytes).collect();
    let elf = Elf::open(&path)?;
    let mut dwarf = Dwarf::load(|id| section(&elf, id)).ok()?;
    dwarf.make_dwo(skeleton.dwarf);
    Some(dwarf)
}

/// The scopes, with their names read. None if the unit is not split, or its other half is lost.
pub fn scopes(
    skeleton: UnitRef<Reader>,
    strings: &Strings,
    package: Option<&DwarfPackage<Reader>>,
    addresses: &BTreeSet<u64>,
) -> Option<Scopes> {
    let id = skeleton.dwo_id?;
    let packaged = package.and_then(|package| package.find_cu(id, skeleton.dwarf).ok()?);
    let mut dwarf = packaged.or_else(|| object(skeleton, strings))?;
    let strings = Strings::take(&mut dwarf);
    // Type units may come first.
    let mut headers = dwarf.units();
    let mut unit = std::iter::from_fn(|| headers.next().ok()?)
        .find_map(|header| dwarf.unit(header).ok().filter(|unit| unit.dwo_id == Some(id)))?;
    unit.copy_relocated_attributes(&skeleton);

    let mut found = scopes::find(unit.unit_ref(&dwarf), addresses).ok()?;
    names::follow_all(&dwarf, found.values_mut().flatten().map(|scope| &mut scope.name));
    strings.read(found.values_mut().flatten().filter_map(|scope| scope.name.text()));
    for scope in found.values_mut().flatten() {
        // An offset that could not be read here would mean something else in the skeleton's file.
        if scope.name.text().and_then(|text| text.bytes()).is_none() {
            scope.name = names::Name::Unknown;
        }
    }
    Some(found)
}
