//! The table as pairs of calls, for the test that leaves each one's release out in turn.

use super::rule::size::Size;
use super::rule::{Op, Place, Quirk, Rule, Success, VirtualOp};
use super::table;
use crate::families::{FAMILIES, Family};

/// A function, and what a call of it must look like to create or release one object. Arguments
/// that are not mentioned may be 1.
#[derive(Clone, Debug)]
pub struct Step {
    /// Its file's name, up to `.so`.
    pub library: &'static str,
    pub symbol: &'static str,
    /// The argument that is the object.
    pub object: Option<u8>,
    /// The argument that points to the object, or to a structure that has it in some field.
    pub object_at: Option<u8>,
    /// The argument that points to sizes or counts.
    pub numbers_at: Option<u8>,
    /// What it returns if it works. None for the object.
    pub status: Option<u64>,
}

/// Each creating and each releasing function is in at least one.
pub fn pairs() -> Vec<[Step; 2]> {
    let steps: Vec<_> = FAMILIES.iter().flat_map(steps_of).collect();
    let mut pairs = Vec::new();
    for (role, step) in &steps {
        let partners = steps.iter().filter(|(other, _)| other.0 == role.0 && other.1 != role.1);
        // Only some libraries' objects can be released by another's function.
        let partner = partners.min_by_key(|(_, other)| other.library != step.library);
        let Some((_, partner)) = partner else { continue };
        let pair = if role.1 == Role::Creates { [step, partner] } else { [partner, step] };
        let names = |pair: [&Step; 2]| pair.map(|step| (step.library, step.symbol));
        if !pairs.iter().any(|[a, b]: &[Step; 2]| names([a, b]) == names(pair)) {
            pairs.push(pair.map(Step::clone));
        }
    }
    pairs
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Creates,
    Releases,
}

/// Each with the address of its kind, and its role.
fn steps_of(family: &'static Family) -> impl Iterator<Item = ((usize, Role), Step)> {
    let rules = table::of(family).into_iter().flat_map(|table| table.rules);
    let named = rules.flat_map(|rule| rule.names.split(' ').map(move |name| (rule, name)));
    named.filter(|(_, name)| family.has_function(name)).filter_map(move |(rule, symbol)| {
        let (kind, role, place, numbers_at) = describe(rule)?;
        let (object, object_at) = match place {
            Place::Returned => (None, None),
            Place::Arg(n) | Place::Arg32(n) => (Some(n), None),
            Place::At(n) | Place::At32(n) | Place::Field(n, _) => (None, Some(n)),
        };
        let status = match (place, rule.success) {
            (Place::Returned, _) => None,
            (_, success) => Some(matches!(success, Success::True).into()),
        };
        let library = family.first_library();
        Some(((kind, role), Step { library, symbol, object, object_at, numbers_at, status }))
    })
}

fn describe(rule: &Rule) -> Option<(usize, Role, Place, Option<u8>)> {
    let address = |kind: &'static super::rule::Kind| std::ptr::from_ref(kind.namespace()).addr();
    Some(match (rule.op, rule.creation()) {
        (_, Some(create)) if create.kind.handle.is_some() || create.bytes.is_some() => {
            let numbers_at = match (create.quirk, create.bytes) {
                (Quirk::ArrayCountedAt(n), _) | (_, Some((_, Size::Field(n, _)))) => Some(n),
                (Quirk::FromPool(..), _)
                | (_, Some((_, Size::Pitch | Size::Pitch32 | Size::Pitch3D))) => Some(2),
                (_, Some((_, Size::Step))) => Some(3),
                _ => None,
            };
            (address(create.kind), Role::Creates, create.place, numbers_at)
        }
        (Op::Release(kind, place), _) => (address(kind), Role::Releases, place, None),
        (Op::ReleaseArray(kind, n, _), _) => (address(kind), Role::Releases, Place::At(n), None),
        // These have no kind.
        (Op::Virtual(VirtualOp::Create | VirtualOp::Import), _) => {
            (0, Role::Creates, Place::At(1), Some(3))
        }
        (Op::Virtual(VirtualOp::Release), _) => (0, Role::Releases, Place::Arg(1), None),
        _ => return None,
    })
}
