//! Objects that are an entry and nothing more, so that they can spend their youth outside the registry.
//!
//! Whoever keeps them there hands each over when the registry asks, through [`Recorder`].

use super::entry::Entry;
use super::key::Key;
use super::parent::ParentId;
use crate::Resource;
use crate::families::Family;
use crate::handles::registry::Registry;
use crate::handles::rule::{Also, Create, Form, Kind, Life, Op, Quirk, Rule};
use crate::handles::state::contexts::ThreadScope;
use crate::handles::{Actor, Call, HandleType, Recorder, table};

/// What a function does to one such object, while the registry's `Concerns` allow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plain {
    Create,
    Retain,
    Release,
}

/// An object that has no allocations yet.
#[derive(Clone, Copy)]
pub struct Created {
    pub key: Key,
    pub holder: Actor,
    pub handle_type: Option<&'static HandleType>,
    pub bytes: Option<(Resource, u64)>,
    pub parent: ParentId,
}

impl Plain {
    /// None for a rule that the registry must apply itself.
    pub fn of(family: &Family, rule: &Rule) -> Option<Self> {
        let (plain, kind) = match rule.op {
            _ if !matches!(
                rule.also,
                Also::Nothing | Also::InStream(_) | Also::Instantiates(_)
            ) =>
            {
                return None;
            }
            Op::Create(Create { kind, quirk: Quirk::None, .. }) => (Self::Create, kind),
            Op::Retain(kind, _) => (Self::Retain, kind),
            Op::Release(kind, _) => (Self::Release, kind),
            _ => return None,
        };
        let is_alone = kind.form == Form::Pointer
            && kind.mapped_as.is_none()
            && matches!(kind.life, Life::Own | Life::Context(_) | Life::ContextIfInternal(_));
        let rules = table::of(family)?.rules;
        (is_alone && !rules.iter().any(|other| looks_for(other, kind))).then_some(plain)
    }
}

/// Whether a rule expects the registry to have every object of a kind, without asking for it.
fn looks_for(rule: &Rule, kind: &'static Kind) -> bool {
    let is_it = |other: &'static Kind| std::ptr::eq(other.namespace(), kind.namespace());
    match rule.op {
        Op::ReleaseAll(other) | Op::MakeCurrent(other, _) => is_it(other),
        Op::Create(Create { kind: other, quirk, .. }) => {
            let is_followed = matches!(rule.also, Also::DeliversLate | Also::SharesWith(_));
            is_it(other) && (is_followed || matches!(quirk, Quirk::Idempotent))
        }
        _ => false,
    }
}

/// Whether a call that gave this result did what its rule says.
#[inline(always)]
pub fn worked(rule: &Rule, result: u64) -> bool {
    rule.success.is(result)
}

/// What a [`Plain::Create`] or the end of a capture has made, if it worked.
#[inline(always)]
pub fn created(rule: &Rule, call: &impl Call, result: u64, scope: &ThreadScope) -> Option<Created> {
    let (Op::Create(create) | Op::EndCapture(create)) = &rule.op else { return None };
    let key = Key::of_pointer(create.kind, create.place.read(Form::Pointer, call, result)?);
    let holder = create.holder(call);
    let (handle_type, bytes) = (create.kind.handle.as_ref(), create.size(call));
    Some(Created { key, holder, handle_type, bytes, parent: scope.parent_of(create.kind, holder) })
}

/// The object of a [`Plain::Retain`] or [`Plain::Release`].
#[inline(always)]
pub fn named(rule: &Rule, call: &impl Call, result: u64) -> Option<Key> {
    let (Op::Retain(kind, place) | Op::Release(kind, place)) = rule.op else { return None };
    Some(Key::of_pointer(kind, place.read(Form::Pointer, call, result)?))
}

impl Created {
    /// The allocations are for the handle and for its bytes.
    #[inline(always)]
    pub fn with<A: Copy>(&self, allocations: [Option<A>; 2]) -> Entry<A> {
        Entry::new(allocations, self.holder, Form::Pointer, self.parent)
    }
}

/// Files an object that is not young, or not any more.
pub fn enter<A: Copy>(
    registry: &mut Registry<A>,
    key: Key,
    entry: Entry<A>,
    recorder: &mut impl Recorder<Allocation = A>,
) {
    registry.entries.insert(key, recorder, |_| entry);
}

/// Has the registry ask for a young object. False if there is none with this key.
pub fn promote<A: Copy>(
    registry: &mut Registry<A>,
    key: Key,
    recorder: &mut impl Recorder<Allocation = A>,
) -> bool {
    registry.entries.promote(key, recorder)
}

/// Frees the object with this key, young or not.
pub fn remove<A: Copy>(
    registry: &mut Registry<A>,
    key: Key,
    recorder: &mut impl Recorder<Allocation = A>,
) {
    registry.entries.remove(key, recorder);
}

/// Gives back a reference whose release has failed.
pub fn retain<A: Copy>(
    registry: &mut Registry<A>,
    key: Key,
    actor: Actor,
    recorder: &mut impl Recorder<Allocation = A>,
) {
    if let Some(entry) = registry.entries.get_mut(key, recorder) {
        entry.retain(actor);
    }
}
