//! DWARF's strings, which are noted first and read later, in their section's order.

use super::reader::Reader;
use gimli::{AttributeValue, Dwarf, Reader as _, Section, UnitRef};
use std::rc::Rc;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Text {
    Read(Rc<[u8]>),
    /// An offset in `.debug_str`.
    Str(usize),
    /// An offset in `.debug_line_str`.
    LineStr(usize),
    /// An offset in the supplement's `.debug_str`.
    Supplement(usize),
}

impl Text {
    pub fn of(unit: UnitRef<Reader>, value: AttributeValue<Reader>) -> Option<Self> {
        Some(match value {
            AttributeValue::String(string) => Self::Read(string.to_slice().ok()?.into()),
            AttributeValue::DebugStrRef(offset) => Self::Str(offset.0),
            AttributeValue::DebugStrOffsetsIndex(at) => Self::Str(unit.string_offset(at).ok()?.0),
            AttributeValue::DebugLineStrRef(offset) => Self::LineStr(offset.0),
            AttributeValue::DebugStrRefSup(offset) => Self::Supplement(offset.0),
            _ => return None,
        })
    }

    /// None unless it has been read.
    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Read(bytes) = self { Some(bytes) } else { None }
    }
}

pub struct Strings {
    general: Reader,
    line: Reader,
    supplement: Reader,
}

impl Strings {
    /// Takes the string sections away, or gimli would read the name of every unit that it opens.
    pub fn take(dwarf: &mut Dwarf<Reader>) -> Self {
        Self {
            general: std::mem::take(&mut dwarf.debug_str).reader().clone(),
            line: std::mem::take(&mut dwarf.debug_line_str).reader().clone(),
            supplement: Reader::default(),
        }
    }

    pub fn with_supplement(self, supplement: Self) -> Self {
        Self { supplement: supplement.general, ..self }
    }

    /// Equal texts come to share their bytes.
    pub fn read<'a>(&self, texts: impl IntoIterator<Item = &'a mut Text>) {
        let mut texts: Vec<_> = texts.into_iter().collect();
        texts.sort_unstable();
        for equal in texts.chunk_by_mut(|a, b| a == b) {
            let bytes = match *equal[0] {
                Text::Read(_) => continue,
                Text::Str(offset) => self.general.string_at(offset),
                Text::LineStr(offset) => self.line.string_at(offset),
                Text::Supplement(offset) => self.supplement.string_at(offset),
            };
            if let Ok(bytes) = bytes.map(Rc::<[u8]>::from) {
                equal.iter_mut().for_each(|text| **text = Text::Read(bytes.clone()));
            }
        }
    }
}
