//! What a vendor's table is written with.

use crate::Resource;
use crate::handles::rule::size::Size;
use crate::handles::rule::{Also, Create, Export, Kind, Op, Place, Quirk, Rule, Success};

pub(in crate::handles) struct Table {
    pub rules: &'static [Rule],
    /// Functions that sound as if they gave their caller a duty, but don't: parts of their names,
    /// and why not.
    pub no_duty: &'static [(&'static str, &'static str)],
    /// Whether the rules reach every kind of object, so that no growth in handles is evidence.
    pub is_complete: bool,
}

pub(super) const fn rule(op: Op, names: &'static str) -> Rule {
    Rule { names, op, also: Also::Nothing, success: Success::Zero }
}

pub(super) const fn made(kind: &'static Kind, place: Place) -> Create {
    Create { kind, place, bytes: None, quirk: Quirk::None }
}

/// Leaves a new object where the argument points.
pub(super) const fn create(kind: &'static Kind, out: u8, names: &'static str) -> Rule {
    rule(Op::Create(made(kind, Place::At(out))), names)
}

pub(super) const fn returns(kind: &'static Kind, names: &'static str) -> Rule {
    rule(Op::Create(made(kind, Place::Returned)), names).when(Success::NotNull)
}

pub(super) const fn retain(kind: &'static Kind, names: &'static str) -> Rule {
    rule(Op::Retain(kind, Place::Arg(1)), names)
}

/// Leaves a file descriptor where the argument points.
pub(super) const fn export(out: u8, names: &'static str) -> Rule {
    rule(Op::Export(Export { place: Place::At(out), only_if: None }), names)
}

/// Takes the object as the argument.
pub(super) const fn release(kind: &'static Kind, position: u8, names: &'static str) -> Rule {
    rule(Op::Release(kind, Place::Arg(position)), names)
}

/// Takes a pointer to the object as its first argument.
pub(super) const fn release_at(kind: &'static Kind, names: &'static str) -> Rule {
    rule(Op::Release(kind, Place::At(1)), names)
}

impl Rule {
    pub(super) const fn when(self, success: Success) -> Self {
        Self { success, ..self }
    }

    pub(super) const fn also(self, also: Also) -> Self {
        Self { also, ..self }
    }

    pub(super) const fn only_if(mut self, position: u8, types: &'static [u32]) -> Self {
        let Op::Export(export) = &mut self.op else { panic!("only an export has types") };
        export.only_if = Some((position, types));
        self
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
