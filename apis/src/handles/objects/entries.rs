//! The live objects, by key.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::children::Children;
use super::entry::Entry;
use super::key::{Hidden, Key};
use super::parent::ParentId;
use crate::handles::rule::kind::Form;
use crate::handles::table::USED_WITHOUT_HANDLE;
use crate::handles::{Actor, Recorder};

/// No heap is below the first megabyte.
pub(crate) const LOWEST_POINTER: u64 = 1 << 20;

/// A release whose call has not returned yet, and may still fail.
#[derive(Clone, Copy)]
pub(crate) enum Released<A> {
    /// This side's count fell, and the object stays. `holder` is who held it until then.
    Reference { key: Key, side: Actor, holder: Actor },
    /// The object left the registry. Its allocations stay in the ledger until the call is known to have worked.
    Object { key: Key, entry: Entry<A> },
}

pub(crate) struct Entries<A> {
    live: FxHashMap<Key, Entry<A>>,
    /// Objects of a repeatable form, while a later one with their value is in `live`. None is empty.
    covered: FxHashMap<Key, Vec<Entry<A>>>,
    children: Children,
}

impl<A> Default for Entries<A> {
    fn default() -> Self {
        let (live, covered, children) = Default::default();
        Self { live, covered, children }
    }
}

impl<A: Copy> Entries<A> {
    pub fn get(&self, key: Key) -> Option<&Entry<A>> {
        self.live.get(&key)
    }

    /// Those that need a handle, and whose values are pointers: a small number could be found anywhere.
    pub fn held_by_application(&self) -> impl Iterator<Item = (Hidden, [Option<A>; 2])> {
        let covered = self.covered.iter().flat_map(|(key, all)| all.iter().map(move |e| (key, e)));
        let held = self.live.iter().chain(covered).filter(|(key, entry)| {
            entry.holder == Actor::Application
                && entry.form != Form::Name
                && key.pointer().is_some()
                && USED_WITHOUT_HANDLE
                    .iter()
                    .all(|kind| Key::of_pointer(kind, 0).namespace != key.namespace)
        });
        held.map(|(key, entry)| (key.value, entry.allocations))
    }

    pub fn get_mut(&mut self, key: Key) -> Option<&mut Entry<A>> {
        self.live.get_mut(&key)
    }

    /// Frees every object with this value, whatever its counts.
    pub fn remove(&mut self, key: Key, recorder: &mut impl Recorder<Allocation = A>) {
        while let Some(entry) = self.take(key) {
            entry.free(recorder);
        }
    }

    /// Frees all that ends with a parent, and tells of each.
    pub fn remove_children<R: Recorder<Allocation = A>>(
        &mut self,
        parent: ParentId,
        recorder: &mut R,
        mut ended: impl FnMut(Key, &mut R),
    ) {
        for key in self.children.take(parent) {
            if self.live.get(&key).is_some_and(|entry| entry.parent == parent) {
                self.remove(key, recorder);
                ended(key, recorder);
            }
        }
    }

    /// Not for objects of a repeatable form.
    pub fn remove_all_in(&mut self, namespace: u64, recorder: &mut impl Recorder<Allocation = A>) {
        for (_, entry) in self.live.extract_if(|key, _| key.namespace == namespace) {
            entry.free(recorder);
        }
    }

    /// Takes the latest object with this value out of the registry. Its allocations stay in the ledger.
    #[inline]
    pub fn take(&mut self, key: Key) -> Option<Entry<A>> {
        if let Some(earlier) = self.covered.get_mut(&key) {
            let next = earlier.pop()?;
            if earlier.is_empty() {
                self.covered.remove(&key);
            }
            return Some(std::mem::replace(self.live.get_mut(&key)?, next));
        }
        self.live.remove(&key)
    }

    /// Unless the form is repeatable, an object in the registry under the same value is replaced: either
    /// a nested call reported this same object, or the old one ended unseen.
    #[inline]
    pub fn insert<R: Recorder<Allocation = A>>(
        &mut self,
        key: Key,
        recorder: &mut R,
        record: impl FnOnce(&mut R) -> Entry<A>,
    ) {
        use std::collections::hash_map::Entry::{Occupied, Vacant};
        if !has_room(&mut self.live, recorder) {
            return;
        }
        let parent = match self.live.entry(key) {
            Occupied(mut old) if old.get().form == Form::Repeatable => {
                if has_room(&mut self.covered, recorder) {
                    let earlier = self.covered.entry(key).or_default();
                    match earlier.try_reserve(1) {
                        Ok(()) => earlier.push(old.insert(record(recorder))),
                        Err(_) => recorder.out_of_memory(),
                    }
                }
                old.get().parent
            }
            Occupied(mut old) => {
                old.get().free(recorder);
                old.insert(record(recorder));
                old.get().parent
            }
            Vacant(free) => free.insert(record(recorder)).parent,
        };
        let is_child = |key: &Key| self.live.get(key).is_some_and(|entry| entry.parent == parent);
        if parent != ParentId::NONE && self.children.add(parent, key, is_child).is_none() {
            recorder.out_of_memory();
        }
    }

    /// Takes one reference from `actor`, or from the other side if `actor` has none: a callback
    /// can release the application's object inside a library's call.
    #[inline]
    pub fn release(
        &mut self,
        key: Key,
        actor: Actor,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Option<Released<A>> {
        let entry = self.get_mut(key)?;
        let holder = entry.holder;
        let side = if entry.references[actor as usize] > 0 { actor } else { holder };
        if side == holder && entry.references[side as usize] == 1 {
            let application = entry.references[Actor::Application as usize];
            if holder == Actor::Application || application == 0 {
                return self.take(key).map(|entry| Released::Object { key, entry });
            }
            entry.hand_to(Actor::Application, recorder);
        }
        entry.references[side as usize] -= 1;
        Some(Released::Reference { key, side, holder })
    }

    /// Takes back a release whose call failed.
    pub fn restore(&mut self, released: Released<A>, recorder: &mut impl Recorder<Allocation = A>) {
        match released {
            Released::Reference { key, side, holder } => {
                if let Some(entry) = self.live.get_mut(&key) {
                    entry.retain(side);
                    if side == holder {
                        entry.hand_to(holder, recorder);
                    }
                }
            }
            Released::Object { key, entry } => {
                if entry.form == Form::Repeatable || !self.live.contains_key(&key) {
                    self.insert(key, recorder, |_| entry);
                } else {
                    entry.free(recorder);
                }
            }
        }
    }
}

/// Makes sure that one more insertion cannot abort the program.
#[inline]
pub(crate) fn has_room<K: Eq + Hash, V>(
    map: &mut FxHashMap<K, V>,
    recorder: &mut impl Recorder,
) -> bool {
    map.try_reserve(1).inspect_err(|_| recorder.out_of_memory()).is_ok()
}
