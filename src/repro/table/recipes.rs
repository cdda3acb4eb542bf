//! What the shim must copy of each call, for the call to be written again.

use super::model::{Count, Function, Parameter, Role, SECOND, Table};
use gputrack_ledger::trace::{Extent, Recipe, Recipes};

impl Table {
    pub fn recipes(&self) -> Recipes {
        let names = self.functions.keys().flat_map(|&name| [name, name.trim_end_matches(SECOND)]);
        names.filter_map(|name| Some((name.into(), recipe(self.function(name)?)))).collect()
    }
}

fn recipe(function: &Function) -> Recipe {
    let parameters = &function.parameters;
    let has = |wanted: fn(&Role) -> bool| function.position(wanted).is_some();
    let read = |parameter: &Parameter| Some((parameter.word, extent(function, parameter)?));
    Recipe {
        words: parameters.iter().map(end).max().unwrap_or(0),
        floats: parameters.iter().filter(|parameter| parameter.c_type.is_float()).count(),
        is_early: has(|role| matches!(role, Role::Ends))
            && !has(|role| matches!(role, Role::Out { .. })),
        reads: parameters.iter().filter_map(read).collect(),
    }
}

/// How many words reach as far as its last. A token may be a secret, and is not recorded.
fn end(&Parameter { c_type, word, .. }: &Parameter) -> usize {
    let is_token = c_type.words() > 1 && !c_type.is_structure();
    if is_token || c_type.is_float() { 0 } else { word + c_type.words() }
}

fn extent(function: &Function, parameter: &Parameter) -> Option<Extent> {
    let word = |position: usize| function.parameters[position].word;
    let bytes_each = parameter.c_type.pointee().size();
    Some(match parameter.role {
        Role::Ends if parameter.c_type.noun().is_none() => Extent::Bytes(bytes_each),
        Role::Value if parameter.c_type.is_passed_by_address() => Extent::Bytes(bytes_each),
        Role::Factor if !parameter.c_type.pointee().is_void() => Extent::Bytes(bytes_each),
        Role::Status | Role::Found => Extent::Bytes(bytes_each),
        // A token may be a secret, and is made anew in any case.
        Role::Out { .. } if bytes_each > size_of::<u64>() => return None,
        Role::In(count) | Role::Out { count, .. } => match count {
            Count::Fixed(count) => Extent::Bytes(count * bytes_each),
            Count::Given(count) => Extent::Elements { count: word(count), bytes_each },
        },
        Role::After(count) | Role::Argument(count) | Role::Answer { size: count, .. } => {
            Extent::Elements { count: word(count), bytes_each }
        }
        Role::Properties => Extent::Properties,
        Role::Source { count, lengths } => {
            Extent::Texts { count: word(count), lengths: word(lengths) }
        }
        Role::Kernel | Role::Options => Extent::Text,
        _ => return None,
    })
}
