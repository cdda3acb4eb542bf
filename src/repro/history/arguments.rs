//! From the words and bytes of a record to values that can be written in C.

use super::call::Value;
use super::live::Live;
use crate::repro::table::{CType, Count, Function, Kind, MEMORY, Parameter, Role};
use gputrack_ledger::trace::Record;

/// CUDA's default streams are the handles 0, 1 and 2.
const LAST_CONSTANT_HANDLE: u64 = 2;
/// More zeros than this would not link.
const MOST_ZEROS: u64 = 1 << 30;

/// What an argument is, to follow its name, if it cannot be rebuilt.
type Rebuilt = Result<Value, &'static str>;

const UNREADABLE: &str = "could not be read, or is too long";

pub struct Arguments<'a> {
    pub function: &'static Function,
    pub record: &'a Record,
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl Arguments<'_> {
    /// Without what a register holds beyond the argument.
    pub fn word(&self, position: usize) -> u64 {
        let parameter = &self.function.parameters[position];
        let Record { words, floats, .. } = self.record;
        let words = if parameter.c_type.is_float() { floats } else { words };
        let word = words.get(parameter.word).copied().unwrap_or_default();
        little_endian(&word.to_le_bytes()[..parameter.c_type.size().min(8)])
    }

    pub fn memory(&self, position: usize) -> Option<&[u8]> {
        let word = self.function.parameters[position].word;
        self.record.memory.iter().find(|(at, _)| *at == word).map(|(_, bytes)| &bytes[..])
    }

    /// The number that the argument with this role points to.
    pub fn pointed_to(&self, wanted: fn(&Role) -> bool) -> Option<u64> {
        self.memory(self.function.position(wanted)?).map(little_endian)
    }

    /// The objects that the call makes are the reader's to fill in.
    pub fn value(&self, position: usize, live: &Live) -> Rebuilt {
        let Parameter { c_type, role, .. } = self.function.parameters[position];
        let (word, memory) = (self.word(position), self.memory(position).ok_or(UNREADABLE));
        let element = c_type.pointee();
        let words = || memory.map(|bytes| bytes.chunks_exact(8).map(little_endian));
        Ok(match role {
            Role::Fixed(text) => Value::Fixed(text),
            Role::Status => Value::Status,
            Role::From(_) | Role::Or(_) | Role::Ptx => Value::Output,
            Role::After(_) => {
                let known = |word| live.id(element.noun()?, word);
                Value::After(words().into_iter().flatten().filter_map(known).collect())
            }
            _ if c_type.stars > 0 && word == 0 => Value::Null,
            Role::Ends if c_type.noun().is_none() => {
                match scalar(element, little_endian(memory?), live)? {
                    Value::Object { id, .. } => Value::Address(id),
                    _ => Value::Output,
                }
            }
            Role::Value if c_type.is_passed_by_address() => stored(c_type, memory?, live)?,
            Role::Value if c_type.is_structure() => {
                let words = self.record.words.iter().skip(self.function.parameters[position].word);
                let bytes = Vec::from_iter(words.flat_map(|word| word.to_le_bytes()));
                stored(c_type, bytes.get(..c_type.size()).ok_or(UNREADABLE)?, live)?
            }
            Role::Value
            | Role::Slot
            | Role::Changes
            | Role::Retains
            | Role::Ends
            | Role::Device => scalar(c_type, word, live)?,
            Role::Found | Role::Output | Role::Out { .. } => Value::Output,
            Role::In(count) => {
                let parts = memory?.chunks_exact(element.size());
                if matches!(count, Count::Given(count) if self.word(count) != parts.len() as u64) {
                    return Err(UNREADABLE);
                }
                let parts = parts.map(|bytes| stored(element, bytes, live));
                Value::Array(parts.collect::<Result<_, _>>()?)
            }
            Role::Properties => {
                Value::Properties(words()?.map(|word| property(word, live)).collect())
            }
            Role::Answer { size, .. } => Value::Zeros(Some(self.word(size))),
            Role::Data(size) => match (live.find(MEMORY, word), size.map(|size| self.word(size))) {
                (Some(object), _) => object,
                (None, Some(MOST_ZEROS..)) => return Err("is 1 GiB or more of the program's data"),
                (None, size) => Value::Zeros(size),
            },
            Role::Factor => match live.find(MEMORY, word) {
                Some(object) => object,
                // Only other arguments tell its size, and a longer read would copy what lies beside it.
                None if element.is_void() => Value::Fixed("nonzero"),
                None => Value::Array(vec![stored(element, memory?, live)?]),
            },
            Role::Source { .. } | Role::Kernel | Role::Options => Value::Text(memory?.to_vec()),
            Role::Argument(size) => {
                let bytes = memory.ok().filter(|bytes| bytes.len() as u64 == self.word(size));
                let bytes = bytes.ok_or(UNREADABLE)?;
                let word = if bytes.len() == size_of::<u64>() { little_endian(bytes) } else { 0 };
                match (live.id_of_any_kind(word), live.find(MEMORY, word)) {
                    (Some(id), _) => Value::Address(id),
                    (_, Some(inside)) => Value::Array(vec![inside]),
                    _ => Value::Bytes(bytes.to_vec()),
                }
            }
            Role::Callback => Value::Fixed("ignore"),
            Role::Code(_) => return Err("is the program's compiled code, which is not recorded"),
        })
    }
}

fn scalar(c_type: CType, word: u64, live: &Live) -> Rebuilt {
    let Some(noun) = c_type.noun() else {
        let is_int = c_type.size() == 4 && c_type.base.is_signed();
        return Ok(Value::Number(if is_int { (word as i32).into() } else { word as i64 }));
    };
    let of_any_kind = || live.id_of_any_kind(word).filter(|_| c_type.stars > 0);
    match live.find(noun, word).or_else(|| Some(Value::Object { id: of_any_kind()?, offset: 0 })) {
        Some(object) => Ok(object),
        None if word == 0 && c_type.base.underlying.is_none() => Ok(Value::Null),
        None if word <= LAST_CONSTANT_HANDLE => Ok(Value::Number(word as i64)),
        None => Err("comes from a call that gputrack cannot rebuild, or did not see"),
    }
}

fn stored(c_type: CType, bytes: &[u8], live: &Live) -> Rebuilt {
    let (Kind::Struct { fields, .. }, 0) = (&c_type.base.kind, c_type.stars) else {
        return scalar(c_type, little_endian(&bytes[..c_type.size()]), live);
    };
    let values = fields.iter().map(|field| match field.is_dropped {
        true => Ok(Value::Number(0)),
        false => stored(field.c_type, &bytes[field.offset..], live),
    });
    Ok(Value::Struct(values.collect::<Result<_, _>>()?))
}

fn property(word: u64, live: &Live) -> Value {
    live.id_of_any_kind(word)
        .map_or(Value::Number(word as i64), |id| Value::Object { id, offset: 0 })
}
