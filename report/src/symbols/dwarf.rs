//! Source frames for a module's addresses, from one pass over its compilation units.
//!
//! `addr2line::Context` keeps the abbreviations and the file table of every unit, and reads names
//! in no order. Here a unit is dropped before the next is opened, and names are read at the end.

use super::elf::Elf;
use super::lines::{self, Position};
use super::names::{self, Name};
use super::reader::Reader;
use super::scopes::{self, Scope};
use super::split;
use super::strings::{Strings, Text};
use gimli::{Dwarf, DwarfPackage, Result, SectionId, UnitRef, UnitType};
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[derive(Debug, PartialEq)]
pub struct SourceFrame {
    /// Not demangled.
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// A source frame whose strings may not have been read yet.
struct Draft {
    name: Name,
    /// Empty if the file is unknown.
    path: Vec<Text>,
    line: Option<u64>,
}

impl Draft {
    fn finish(mut self) -> SourceFrame {
        let function = self.name.text().and_then(|text| text.bytes());
        let path: Option<PathBuf> =
            self.path.iter().map(|part| part.bytes().map(OsStr::from_bytes)).collect();
        SourceFrame {
            function: function.map(|name| String::from_utf8_lossy(name).into_owned()),
            file: path.filter(|_| !self.path.is_empty()).map(|path| path.display().to_string()),
            line: self.line.and_then(|line| line.try_into().ok()),
        }
    }
}

/// The files that have a module's debug information.
pub struct Files<'a> {
    pub module: &'a Elf,
    /// The module itself, or its separate debug file.
    pub debug: &'a Elf,
    pub supplement: Option<&'a Elf>,
}

fn load(file: Option<&Elf>) -> (Dwarf<Reader>, Strings) {
    let section = |id: SectionId| file.map(|file| file.debug_section(id.name()));
    let Ok(mut dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(section(id).unwrap_or_default()));
    let strings = Strings::take(&mut dwarf);
    (dwarf, strings)
}

/// The frames of each address that the debug information covers, innermost first.
pub fn source_frames(
    files: Files,
    addresses: &BTreeSet<u64>,
) -> impl Iterator<Item = (u64, Vec<SourceFrame>)> {
    let (dwarf, strings) = load(Some(files.debug));
    let (supplement, shared_strings) = load(files.supplement);
    let strings = strings.with_supplement(shared_strings);
    let package = split::package(files.module);

    let mut found = BTreeMap::new();
    let mut missing = addresses.clone();
    let mut headers = dwarf.units();
    while !missing.is_empty()
        && let Ok(Some(header)) = headers.next()
    {
        if matches!(header.type_(), UnitType::Compilation | UnitType::Skeleton(_))
            && let Ok(unit) = dwarf.unit(header)
            && let Ok(drafts) = in_unit(unit.unit_ref(&dwarf), &strings, package.as_ref(), &missing)
        {
            for (address, frames) in drafts {
                missing.remove(&address);
                found.insert(address, frames);
            }
        }
    }
    names::follow_all(&dwarf, found.values_mut().flatten().map(|draft| &mut draft.name));
    drop((headers, dwarf, package));
    names::follow_into(&supplement, found.values_mut().flatten().map(|draft| &mut draft.name));
    drop(supplement);
    let drafts = found.values_mut().flatten();
    strings.read(drafts.flat_map(|draft| draft.path.iter_mut().chain(draft.name.text())));
    let finish = |drafts: Vec<Draft>| drafts.into_iter().map(Draft::finish).collect();
    found.into_iter().map(move |(address, drafts)| (address, finish(drafts)))
}

fn in_unit(
    unit: UnitRef<Reader>,
    strings: &Strings,
    package: Option<&DwarfPackage<Reader>>,
    addresses: &BTreeSet<u64>,
) -> Result<Vec<(u64, Vec<Draft>)>> {
    let addresses = match scopes::covered(unit.unit_ranges()?, addresses)? {
        Some(covered) => covered,
        // What dwz took out of several units has no code, but shares the line program of one.
        None if unit.entry(unit.header.root_offset())?.tag() == gimli::DW_TAG_partial_unit => {
            BTreeSet::new()
        }
        // A unit need not say where its code is.
        None => lines::find(unit, addresses)?.into_keys().collect(),
    };
    if addresses.is_empty() {
        return Ok(Vec::new());
    }
    let directory = lines::compilation_directory(unit);
    let positions = lines::find(unit, &addresses)?;
    let mut scopes = match split::scopes(unit, strings, package, &addresses) {
        Some(scopes) => scopes,
        None => scopes::find(unit, &addresses)?,
    };
    for &address in positions.keys() {
        // Assembly has lines but no functions.
        scopes.entry(address).or_insert_with(|| vec![Scope::default()]);
    }
    let draft = |name, Position { file, line }| {
        let path = file.and_then(|file| lines::path(unit, file));
        let path = path.map(|path| directory.iter().cloned().chain(path).collect());
        Draft { name, path: path.unwrap_or_default(), line }
    };
    let frames = scopes.into_iter().map(|(address, scopes)| {
        // Each frame is at the call of the one before it.
        let mut position = positions.get(&address).copied().unwrap_or_default();
        let inside_out = scopes.into_iter().rev();
        let drafts =
            inside_out.map(|scope| draft(scope.name, std::mem::replace(&mut position, scope.call)));
        (address, drafts.collect())
    });
    Ok(frames.collect())
}
