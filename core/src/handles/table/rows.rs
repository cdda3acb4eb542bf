//! What a vendor's table is written with.

use crate::handles::rule::{Create, Kind, Op, Place, Quirk, Rule, Success};
use crate::handles::size::Size;
use crate::report::Resource;

pub(in crate::handles) struct Table {
    pub rules: &'static [Rule],
    /// Functions that sound as if they made something for the caller to release, but don't.
    pub creates_nothing: &'static str,
    /// Whether the rules reach every kind of object, so that no growth in handles is evidence.
    pub is_complete: bool,
}

pub(super) const fn row(op: Op, names: &'static str) -> Rule {
    Rule { names, op, success: Success::Zero }
}

pub(super) const fn made(kind: &'static Kind, place: Place) -> Create {
    Create { kind, place, bytes: None, quirk: Quirk::None }
}

/// Leaves a new object where the argument points.
pub(super) const fn create(kind: &'static Kind, out: u8, names: &'static str) -> Rule {
    row(Op::Create(made(kind, Place::At(out))), names)
}

/// Takes the object as the argument.
pub(super) const fn release(kind: &'static Kind, position: u8, names: &'static str) -> Rule {
    row(Op::Release(kind, Place::Arg(position)), names)
}

/// Takes a pointer to the object as its first argument.
pub(super) const fn release_at(kind: &'static Kind, names: &'static str) -> Rule {
    row(Op::Release(kind, Place::At(1)), names)
}

impl Rule {
    pub(super) const fn when(self, success: Success) -> Self {
        Self { success, ..self }
    }

    pub(super) const fn bytes(mut self, resource: Resource, size: Size) -> Self {
        let Op::Create(create) = &mut self.op else { panic!("only a creation has bytes") };
        create.bytes = Some((resource, size));
        self
    }

    pub(super) const fn quirk(mut self, quirk: Quirk) -> Self {
        let Op::Create(create) = &mut self.op else { panic!("only a creation has a quirk") };
        create.quirk = quirk;
        self
    }
}
