//! How a new object enters the registry: under which holder, and with which parent.

use super::Registry;
use crate::Resource;
use crate::handles::objects::entry::Entry;
use crate::handles::objects::key::Key;
use crate::handles::objects::parent::{ParentId, Platform};
use crate::handles::rule::arguments::{arg, arg32, field, field32};
use crate::handles::rule::place;
use crate::handles::rule::{Create, Life, POOL_OFFSET, Place, Quirk};
use crate::handles::state::contexts::ThreadScope;
use crate::handles::{Actor, Call, Recorder};

impl<A: Copy> Registry<A> {
    #[inline]
    pub(super) fn create(
        &mut self,
        create: &Create,
        call: &impl Call,
        result: u64,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        let (array, length) = match (create.quirk, create.place) {
            (Quirk::Array(length), Place::At(array)) => (array, arg32(call, length)),
            (Quirk::ArrayCountedAt(length), Place::At(array)) => {
                (array, field32(call, length, 0).unwrap_or(0))
            }
            (Quirk::FromPool(_, length), Place::At(array)) => {
                (array, field32(call, 2, length.into()).unwrap_or(0))
            }
            _ => {
                if let Some(value) = create.place.read(create.kind.form, call, result) {
                    self.enter(create, value, call, scope, recorder);
                }
                return;
            }
        };
        for value in place::array(create.kind.form, call, array, length) {
            self.enter(create, value, call, scope, recorder);
        }
    }

    #[inline]
    pub(super) fn enter(
        &mut self,
        create: &Create,
        value: u64,
        call: &impl Call,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        let key = Key::in_group(create.kind, value, call, scope.share_group);
        let holder = create.holder(call);
        if matches!(create.quirk, Quirk::Idempotent) && self.entries.get(key).is_some() {
            return;
        }
        let counted = match create.quirk {
            Quirk::Counted => true,
            Quirk::CountedIfDefaultQueue(properties) => asks_for_default_queue(call, properties),
            _ => false,
        };
        if counted && let Some(entry) = self.entries.get_mut(key) {
            // The runtime's nested call to the driver got there first, but made it for this caller.
            entry.retain(holder);
            if holder == Actor::Application {
                entry.hand_to(holder, recorder);
            }
            return;
        }
        let parent = match (create.quirk, create.kind.life) {
            (Quirk::Within(kind, position), _) => {
                self.parent_id(kind, arg(call, position), call).unwrap_or(ParentId::NONE)
            }
            (Quirk::FromPool(kind, _), _) => (field(call, 2, POOL_OFFSET))
                .and_then(|pool| self.parent_id(kind, pool, call))
                .unwrap_or(ParentId::NONE),
            (_, Life::Parent) => self.contexts.new_parent(),
            _ => scope.parent_of(create.kind, holder),
        };
        if matches!(create.quirk, Quirk::Pushed) {
            scope.push(Platform::Cuda, parent);
        }
        self.entries.insert(key, recorder, |recorder| {
            let handle = create.kind.handle.as_ref().and_then(|handle_type| {
                recorder.record(Resource::Handle, Some(handle_type), 1, holder, parent)
            });
            let bytes = create
                .size(call)
                .and_then(|(resource, size)| recorder.record(resource, None, size, holder, parent));
            Entry::new([handle, bytes], holder, create.kind.form, parent)
        });
    }
}

/// Properties are pairs of words, ended by a zero.
fn asks_for_default_queue(call: &impl Call, properties: u8) -> bool {
    const CL_QUEUE_PROPERTIES: u64 = 0x1093;
    const CL_QUEUE_ON_DEVICE_DEFAULT: u64 = 1 << 3;
    let word = |index: u64| field(call, properties, index * 8).filter(|&word| word != 0);
    let pair = (0..).map_while(|pair| word(pair * 2)).position(|name| name == CL_QUEUE_PROPERTIES);
    pair.and_then(|pair| word(pair as u64 * 2 + 1))
        .is_some_and(|bits| bits & CL_QUEUE_ON_DEVICE_DEFAULT != 0)
}
