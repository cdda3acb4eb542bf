//! A function's name, which is often in another entry: its abstract origin or its declaration.

use super::elf::INFO_WINDOW;
use super::reader::Reader;
use super::strings::Text;
use gimli::{AttributeValue, DebugInfoOffset, DebuggingInformationEntry, Dwarf, UnitRef};

/// Compilers make chains of two or three references. In a damaged file they can be circles.
const LONGEST_CHAIN: usize = 8;

#[derive(Clone, Default)]
pub enum Name {
    #[default]
    Unknown,
    Text(Text),
    /// That of the entry at this offset.
    SameAs(DebugInfoOffset),
    /// That of the entry at this offset in the supplement.
    InSupplement(DebugInfoOffset),
}

impl Name {
    /// The linkage name if there is one.
    pub fn of(unit: UnitRef<Reader>, entry: &DebuggingInformationEntry<Reader>) -> Self {
        let text = [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_name]
            .into_iter()
            .find_map(|attribute| Text::of(unit, entry.attr_value(attribute)?));
        let reference = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification]
            .into_iter()
            .find_map(|attribute| match entry.attr_value(attribute)? {
                AttributeValue::UnitRef(offset) if offset.is_in_bounds(&unit.header) => {
                    offset.to_debug_info_offset(&unit.header).map(Self::SameAs)
                }
                AttributeValue::DebugInfoRef(offset) => Some(Self::SameAs(offset)),
                AttributeValue::DebugInfoRefSup(offset) => Some(Self::InSupplement(offset)),
                _ => None,
            });
        text.map(Self::Text).or(reference).unwrap_or_default()
    }

    pub fn text(&mut self) -> Option<&mut Text> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    fn reference(&self) -> Option<DebugInfoOffset> {
        if let Self::SameAs(offset) = self { Some(*offset) } else { None }
    }

    /// Follows one reference, if it points into this unit.
    fn follow(&mut self, unit: UnitRef<Reader>) {
        if let Some(offset) = self.reference().and_then(|to| to.to_unit_offset(&unit.header)) {
            *self = unit.entry(offset).map(|entry| Self::of(unit, &entry)).unwrap_or_default();
        }
    }

    /// Follows the references that are cheap while this unit is being read.
    pub fn follow_nearby(&mut self, unit: UnitRef<Reader>) {
        // The window is in whole pages, and runs ahead of the reader.
        if unit.header.length_including_self() < INFO_WINDOW / 8 * 7 {
            (0..LONGEST_CHAIN).for_each(|_| self.follow(unit));
        }
    }
}

/// Follows the references that are left, with one pass over the units for each link of a chain.
pub fn follow_all<'a>(dwarf: &Dwarf<Reader>, names: impl Iterator<Item = &'a mut Name>) {
    let mut names: Vec<_> = names.collect();
    for _ in 0..LONGEST_CHAIN {
        names.retain(|name| name.reference().is_some());
        names.sort_unstable_by_key(|name| name.reference());
        let mut rest = names.as_mut_slice();
        let mut headers = dwarf.units();
        while !rest.is_empty()
            && let Ok(Some(header)) = headers.next()
        {
            let end = DebugInfoOffset(header.offset().0 + header.length_including_self());
            let count = rest.partition_point(|name| name.reference() < Some(end));
            let inside;
            (inside, rest) = rest.split_at_mut(count);
            if !inside.is_empty()
                && let Ok(unit) = dwarf.unit(header)
            {
                for name in inside {
                    name.follow(unit.unit_ref(dwarf));
                    name.follow_nearby(unit.unit_ref(dwarf));
                }
            }
        }
    }
}

/// Follows the references into the supplement, from which none leads back.
pub fn follow_into<'a>(supplement: &Dwarf<Reader>, names: impl Iterator<Item = &'a mut Name>) {
    let entered = names.filter_map(|name| {
        let Name::InSupplement(offset) = *name else { return None };
        *name = Name::SameAs(offset);
        Some(name)
    });
    let mut names: Vec<_> = entered.collect();
    follow_all(supplement, names.iter_mut().map(|name| &mut **name));
    for text in names.into_iter().filter_map(Name::text) {
        if let Text::Str(offset) = *text {
            *text = Text::Supplement(offset);
        }
    }
}
