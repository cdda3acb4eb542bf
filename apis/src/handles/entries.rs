//! The live objects, by key.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::children::Children;
use super::entry::Entry;
use super::key::{Hidden, Key};
use super::kind::Form;
use super::parent::ParentId;
use super::{Accounts, Actor};

/// No heap is below the first megabyte.
const LOWEST_POINTER: u64 = 1 << 20;

/// A release whose call has not returned yet, and may still fail.
#[derive(Clone, Copy)]
pub(super) enum Released<C> {
    /// This side's count fell, and the object stays. `holder` is who held it until then.
    Reference { key: Key, side: Actor, holder: Actor },
    /// The object left the book. Its charges stand until the call is known to have worked.
    Object { key: Key, entry: Entry<C> },
}

pub(super) struct Entries<C> {
    live: FxHashMap<Key, Entry<C>>,
    /// Objects of a repeatable form, while a later one with their value is in `live`. None is empty.
    covered: FxHashMap<Key, Vec<Entry<C>>>,
    children: Children,
}

impl<C> Default for Entries<C> {
    fn default() -> Self {
        let (live, covered, children) = Default::default();
        Self { live, covered, children }
    }
}

impl<C: Copy> Entries<C> {
    pub fn get(&self, key: Key) -> Option<&Entry<C>> {
        self.live.get(&key)
    }

    /// Those whose values are pointers: a small number could be found anywhere.
    pub fn held_by_application(&self) -> impl Iterator<Item = (Hidden, [Option<C>; 2])> {
        let covered = self.covered.iter().flat_map(|(key, all)| all.iter().map(move |e| (key, e)));
        let held = self.live.iter().chain(covered).filter(|(key, entry)| {
            entry.holder == Actor::Application
                && entry.form != Form::Name
                && key.value.reveal() >= LOWEST_POINTER
        });
        held.map(|(key, entry)| (key.value, entry.charges))
    }

    pub fn get_mut(
        &mut self,
        key: Key,
        accounts: &mut impl Accounts<Charge = C>,
    ) -> Option<&mut Entry<C>> {
        self.promote(key, accounts);
        self.live.get_mut(&key)
    }

    /// Files the object with this key, if it has been kept outside the book so far.
    #[inline]
    pub fn promote(&mut self, key: Key, accounts: &mut impl Accounts<Charge = C>) -> bool {
        let Some(entry) = accounts.take_young(key) else { return false };
        self.file(key, accounts, |_| entry);
        // It was counted as it left, so that no thread could miss it on its way.
        accounts.count_filed(key, -1);
        true
    }

    /// Refunds every object with this value, whatever its counts.
    pub fn remove(&mut self, key: Key, accounts: &mut impl Accounts<Charge = C>) {
        self.promote(key, accounts);
        while let Some(entry) = self.take(key, accounts) {
            entry.refund(accounts);
        }
    }

    /// Refunds all that ends with a parent, and tells of each.
    pub fn remove_children<A: Accounts<Charge = C>>(
        &mut self,
        parent: ParentId,
        accounts: &mut A,
        mut ended: impl FnMut(Key, &mut A),
    ) {
        for key in self.children.take(parent) {
            if self.live.get(&key).is_some_and(|entry| entry.parent == parent) {
                self.remove(key, accounts);
                ended(key, accounts);
            }
        }
    }

    /// Not for objects of a repeatable form.
    pub fn remove_all_in(&mut self, namespace: u64, accounts: &mut impl Accounts<Charge = C>) {
        for (key, entry) in self.live.extract_if(|key, _| key.namespace == namespace) {
            accounts.count_filed(key, -1);
            entry.refund(accounts);
        }
    }

    /// Takes the latest object with this value out of the book. Its charges stand.
    #[inline]
    pub fn take(&mut self, key: Key, accounts: &mut impl Accounts) -> Option<Entry<C>> {
        if let Some(earlier) = self.covered.get_mut(&key) {
            let next = earlier.pop()?;
            if earlier.is_empty() {
                self.covered.remove(&key);
            }
            return Some(std::mem::replace(self.live.get_mut(&key)?, next));
        }
        self.live.remove(&key).inspect(|_| accounts.count_filed(key, -1))
    }

    /// Unless the form is repeatable, an object in the book under the same value is replaced: either
    /// a nested call reported this same object, or the old one ended unseen.
    #[inline]
    pub fn insert<A: Accounts<Charge = C>>(
        &mut self,
        key: Key,
        accounts: &mut A,
        charge: impl FnOnce(&mut A) -> Entry<C>,
    ) {
        self.promote(key, accounts);
        self.file(key, accounts, charge);
    }

    #[inline]
    fn file<A: Accounts<Charge = C>>(
        &mut self,
        key: Key,
        accounts: &mut A,
        charge: impl FnOnce(&mut A) -> Entry<C>,
    ) {
        use std::collections::hash_map::Entry::{Occupied, Vacant};
        if !has_room(&mut self.live, accounts) {
            return;
        }
        let parent = match self.live.entry(key) {
            Occupied(mut old) if old.get().form == Form::Repeatable => {
                if has_room(&mut self.covered, accounts) {
                    let earlier = self.covered.entry(key).or_default();
                    match earlier.try_reserve(1) {
                        Ok(()) => earlier.push(old.insert(charge(accounts))),
                        Err(_) => accounts.out_of_memory(),
                    }
                }
                old.get().parent
            }
            Occupied(mut old) => {
                old.get().refund(accounts);
                old.insert(charge(accounts));
                old.get().parent
            }
            Vacant(free) => {
                accounts.count_filed(key, 1);
                free.insert(charge(accounts)).parent
            }
        };
        let is_child = |key: &Key| self.live.get(key).is_some_and(|entry| entry.parent == parent);
        if parent != ParentId::NONE && self.children.add(parent, key, is_child).is_none() {
            accounts.out_of_memory();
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
        let entry = self.get_mut(key, accounts)?;
        let holder = entry.holder;
        let side = if entry.references[actor as usize] > 0 { actor } else { holder };
        if side == holder && entry.references[side as usize] == 1 {
            let application = entry.references[Actor::Application as usize];
            if holder == Actor::Application || application == 0 {
                return self.take(key, accounts).map(|entry| Released::Object { key, entry });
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
                if let Some(entry) = self.live.get_mut(&key) {
                    entry.retain(side);
                    if side == holder {
                        entry.hand_to(holder, accounts);
                    }
                }
            }
            Released::Object { key, entry } => {
                if entry.form == Form::Repeatable || !self.live.contains_key(&key) {
                    self.insert(key, accounts, |_| entry);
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
