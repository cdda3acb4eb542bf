//! The live objects, with the application's and the libraries' references to each.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::parent::ParentId;
use super::rule::{Form, Kind};
use super::{Accounts, Actor, Call};

/// No heap is below the first megabyte.
const LOWEST_POINTER: u64 = 1 << 20;

/// An object's value with every bit flipped, so that no scan for pointers finds it in the book.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Hidden(u64);

impl Hidden {
    pub fn new(value: u64) -> Self {
        Self(!value)
    }
    pub fn reveal(self) -> u64 {
        !self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub value: Hidden,
    /// The kind's address, mixed with the copy of the library where values are its own.
    pub namespace: u64,
}

impl Key {
    #[inline]
    pub fn new(kind: &'static Kind, value: u64, call: &impl Call) -> Self {
        let instance = if kind.form == Form::Pointer { 0 } else { call.library_instance() };
        let address = std::ptr::from_ref(kind.namespace()).addr() as u64;
        Self { value: Hidden::new(value), namespace: address ^ (u64::from(instance) << 32) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry<C> {
    /// For the handle and for its bytes.
    charges: [Option<C>; 2],
    /// Indexed by `Actor`. The holder's is never zero.
    references: [u32; 2],
    holder: Actor,
    pub parent: ParentId,
}

impl<C: Copy> Entry<C> {
    pub fn new(charges: [Option<C>; 2], holder: Actor, parent: ParentId) -> Self {
        let mut entry = Self { charges, references: [0; 2], holder, parent };
        entry.retain(holder);
        entry
    }

    pub fn retain(&mut self, actor: Actor) {
        let count = &mut self.references[actor as usize];
        *count = count.saturating_add(1);
    }

    pub fn refund(&self, accounts: &mut impl Accounts<Charge = C>) {
        self.charges.into_iter().flatten().for_each(|charge| accounts.refund(charge));
    }

    pub fn hand_to(&mut self, holder: Actor, accounts: &mut impl Accounts<Charge = C>) {
        if self.holder != holder {
            self.holder = holder;
            self.charges = self.charges.map(|charge| Some(accounts.transfer(charge?, holder)));
        }
    }
}

/// A release whose call has not returned yet, and may still fail.
#[derive(Clone, Copy)]
pub(super) enum Released<C> {
    /// This side's count fell, and the object stays. `holder` is who held it until then.
    Reference { key: Key, side: Actor, holder: Actor },
    /// The object left the book. Its charges stand until the call is known to have worked.
    Object { key: Key, entry: Entry<C> },
}

pub(super) struct Entries<C>(FxHashMap<Key, Entry<C>>);

impl<C> Default for Entries<C> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<C: Copy> Entries<C> {
    pub fn get(&self, key: Key) -> Option<&Entry<C>> {
        self.0.get(&key)
    }

    /// Those whose values are pointers: a small number could be found anywhere.
    pub fn held_by_application(&self) -> impl Iterator<Item = (Hidden, [Option<C>; 2])> {
        let held = self.0.iter().filter(|(_, entry)| entry.holder == Actor::Application);
        let pointers = held.filter(|(key, _)| key.value.reveal() >= LOWEST_POINTER);
        pointers.map(|(key, entry)| (key.value, entry.charges))
    }

    pub fn get_mut(&mut self, key: Key) -> Option<&mut Entry<C>> {
        self.0.get_mut(&key)
    }

    /// Refunds the object, whatever its counts.
    pub fn remove(&mut self, key: Key, accounts: &mut impl Accounts<Charge = C>) {
        if let Some(entry) = self.0.remove(&key) {
            entry.refund(accounts);
        }
    }

    pub fn remove_where(
        &mut self,
        ends: impl Fn(&Key, &Entry<C>) -> bool,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        self.0.extract_if(|key, entry| ends(key, entry)).for_each(|(_, end)| end.refund(accounts));
    }

    /// An object in the book under the same value is replaced: either a nested call reported
    /// this same object, or the old one ended unseen.
    #[inline]
    pub fn insert<A: Accounts<Charge = C>>(
        &mut self,
        key: Key,
        accounts: &mut A,
        charge: impl FnOnce(&mut A) -> Entry<C>,
    ) {
        use std::collections::hash_map::Entry::{Occupied, Vacant};
        if !has_room(&mut self.0, accounts) {
            return;
        }
        match self.0.entry(key) {
            Occupied(mut old) => {
                old.get().refund(accounts);
                old.insert(charge(accounts));
            }
            Vacant(free) => {
                free.insert(charge(accounts));
            }
        }
    }

    /// Takes one reference from `actor`, or from the other side if `actor` has none: a callback
    /// can release the application's object inside a library's call.
    #[inline]
    pub fn release(
        &mut self,
        key: Key,
        actor: Actor,
        accounts: &mut impl Accounts<Charge = C>,
    ) -> Option<Released<C>> {
        let entry = self.0.get_mut(&key)?;
        let holder = entry.holder;
        let side = if entry.references[actor as usize] > 0 { actor } else { holder };
        if side == holder && entry.references[side as usize] == 1 {
            let application = entry.references[Actor::Application as usize];
            if holder == Actor::Application || application == 0 {
                return self.0.remove(&key).map(|entry| Released::Object { key, entry });
            }
            entry.hand_to(Actor::Application, accounts);
        }
        entry.references[side as usize] -= 1;
        Some(Released::Reference { key, side, holder })
    }

    /// Takes back a release whose call failed.
    pub fn restore(&mut self, released: Released<C>, accounts: &mut impl Accounts<Charge = C>) {
        match released {
            Released::Reference { key, side, holder } => {
                if let Some(entry) = self.0.get_mut(&key) {
                    entry.retain(side);
                    if side == holder {
                        entry.hand_to(holder, accounts);
                    }
                }
            }
            Released::Object { key, entry } => {
                if !self.0.contains_key(&key) && has_room(&mut self.0, accounts) {
                    self.0.insert(key, entry);
                } else {
                    entry.refund(accounts);
                }
            }
        }
    }
}

/// Makes sure that one more insertion cannot abort the program.
#[inline]
pub(super) fn has_room<K: Eq + Hash, V>(
    map: &mut FxHashMap<K, V>,
    accounts: &mut impl Accounts,
) -> bool {
    map.try_reserve(1).inspect_err(|_| accounts.out_of_memory()).is_ok()
}
