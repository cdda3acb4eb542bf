//! A unit's line program: the file and line of an address.

use super::reader::Reader;
use super::strings::Text;
use gimli::{Result, UnitRef};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Clone, Copy, Default)]
pub struct Position {
    /// An index into the line program's files.
    pub file: Option<u64>,
    pub line: Option<u64>,
}

/// Linkers move the debug information of code that they discard to address 0.
const DISCARDED: u64 = 0;

/// The addresses in a range of code, which may be backwards or discarded.
pub fn within(addresses: &BTreeSet<u64>, code: Range<u64>) -> impl Iterator<Item = u64> {
    let is_real = code.start != DISCARDED && !code.is_empty();
    is_real.then(|| addresses.range(code)).into_iter().flatten().copied()
}

pub fn find(unit: UnitRef<Reader>, addresses: &BTreeSet<u64>) -> Result<BTreeMap<u64, Position>> {
    let mut found = BTreeMap::new();
    let Some(program) = unit.line_program.clone() else { return Ok(found) };
    let mut rows = program.rows();
    let mut sequence_start = None;
    let mut previous = None;
    while let Some((_, row)) = rows.next_row()? {
        if *sequence_start.get_or_insert(row.address()) != DISCARDED
            && let Some((start, position)) = previous
        {
            for address in within(addresses, start..row.address()) {
                found.entry(address).or_insert(position);
            }
        }
        let position = Position { file: Some(row.file_index()), line: row.line().map(u64::from) };
        previous = Some((row.address(), position));
        if row.end_sequence() {
            (sequence_start, previous) = (None, None);
        }
    }
    Ok(found)
}

/// The directory in which the unit was compiled.
pub fn compilation_directory(unit: UnitRef<Reader>) -> Option<Text> {
    let root = unit.entry(unit.header.root_offset()).ok()?;
    Text::of(unit, root.attr_value(gimli::DW_AT_comp_dir)?)
}

/// The parts of a file's path, which may be relative to the compilation directory.
pub fn path(unit: UnitRef<Reader>, file: u64) -> Option<Vec<Text>> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file)?;
    // Directory 0 is the compilation directory.
    let directory = file.directory(header).filter(|_| file.directory_index() != 0);
    let directory = directory.and_then(|directory| Text::of(unit, directory));
    Some(directory.into_iter().chain([Text::of(unit, file.path_name())?]).collect())
}
