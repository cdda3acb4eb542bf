//! Which object a handle or an address means, at one moment of a trace.

use super::call::{ObjectId, Value};
use crate::repro::table::{MEMORY, Name};
use std::collections::BTreeMap;

/// Below this, a word is a count or a slot number sooner than a pointer.
const LOWEST_ADDRESS: u64 = 1 << 16;

#[derive(Default)]
pub struct Live {
    /// By noun and handle: the object, and how many bytes from there belong to it.
    objects: BTreeMap<Name, BTreeMap<u64, (ObjectId, u64)>>,
}

impl Live {
    pub fn add(&mut self, noun: Name, handle: u64, id: ObjectId, extent: u64) {
        self.objects.entry(noun).or_default().insert(handle, (id, extent.max(1)));
    }

    pub fn remove(&mut self, noun: Name, handle: u64, id: ObjectId) {
        let handles = self.objects.entry(noun).or_default();
        if handles.get(&handle).is_some_and(|(known, _)| *known == id) {
            handles.remove(&handle);
        }
    }

    pub fn id(&self, noun: Name, handle: u64) -> Option<ObjectId> {
        self.objects.get(noun)?.get(&handle).map(|(id, _)| *id)
    }

    pub fn find(&self, noun: Name, word: u64) -> Option<Value> {
        let (start, &(id, extent)) = self.objects.get(noun)?.range(..=word).next_back()?;
        let offset = word - start;
        (offset == 0 || noun == MEMORY && offset < extent).then_some(Value::Object { id, offset })
    }

    /// For a word whose type is not known.
    pub fn id_of_any_kind(&self, word: u64) -> Option<ObjectId> {
        let mut nouns = self.objects.keys().filter(|_| word >= LOWEST_ADDRESS);
        nouns.find_map(|noun| self.id(noun, word))
    }
}
