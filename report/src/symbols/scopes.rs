//! The functions, inlined or not, that contain an address.

use super::lines::{Position, within};
use super::names::Name;
use super::reader::Reader;
use gimli::{AttributeValue, DebuggingInformationEntry, RangeIter, Result, UnitRef};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub struct Scope {
    pub name: Name,
    /// Where it was inlined.
    pub call: Position,
}

/// For each address, outermost first.
pub type Scopes = BTreeMap<u64, Vec<Scope>>;

/// The addresses that are in the ranges, or None if there is no range.
pub fn covered(
    mut ranges: RangeIter<Reader>,
    addresses: &BTreeSet<u64>,
) -> Result<Option<BTreeSet<u64>>> {
    let mut found = None;
    while let Some(range) = ranges.next()? {
        found.get_or_insert_with(BTreeSet::new).extend(within(addresses, range.begin..range.end));
    }
    Ok(found)
}

pub fn find(unit: UnitRef<Reader>, addresses: &BTreeSet<u64>) -> Result<Scopes> {
    let mut found = Scopes::new();
    let mut outside_functions = addresses.clone();
    // The scopes around the current entry: each one's depth, and the addresses that no child has.
    let mut open: Vec<(isize, BTreeSet<u64>)> = Vec::new();
    let mut entry = DebuggingInformationEntry::null();
    let mut entries = unit.entries_raw(None)?;
    while !entries.is_empty() {
        let depth = entries.next_depth();
        while open.pop_if(|(outer, _)| *outer >= depth).is_some() {}
        if open.is_empty() && outside_functions.is_empty() {
            break;
        }
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        let candidates = match (abbreviation.tag(), open.last_mut()) {
            (gimli::DW_TAG_subprogram, _) => &mut outside_functions,
            (gimli::DW_TAG_inlined_subroutine, Some((_, left))) if !left.is_empty() => left,
            _ => {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
        };
        entries.read_attributes(abbreviation.attributes(), &mut entry.attrs)?;
        let Some(inside) = covered(unit.die_ranges(&entry)?, candidates)? else { continue };
        if inside.is_empty() {
            continue;
        }
        let scope = Scope { name: Name::of(unit, &entry), call: call_position(&entry) };
        for address in &inside {
            candidates.remove(address);
            found.entry(*address).or_default().push(scope.clone());
        }
        open.push((depth, inside));
    }
    found.values_mut().flatten().for_each(|scope| scope.name.follow_nearby(unit));
    Ok(found)
}

fn call_position(entry: &DebuggingInformationEntry<Reader>) -> Position {
    let file = match entry.attr_value(gimli::DW_AT_call_file) {
        Some(AttributeValue::FileIndex(index)) => Some(index),
        _ => None,
    };
    let line = entry.attr_value(gimli::DW_AT_call_line).and_then(|line| line.udata_value());
    Position { file, line: line.filter(|&line| line != 0) }
}
