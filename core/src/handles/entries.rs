//! The live objects, with the application's and the libraries' references to each.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::key::{Hidden, Key};
use super::kind::Form;
use super::parent::ParentId;
use super::{Accounts, Actor};

/// No heap is below the first megabyte.
const LOWEST_POINTER: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Entry<C> {
    /// For the handle and for its bytes.
    charges: [Option<C>; 2],
    /// Indexed by `Actor`. The holder's is never zero.
    references: [u32; 2],
    holder: Actor,
    form: Form,
    pub parent: ParentId,
}

impl<C: Copy> Entry<C> {
    pub fn new(charges: [Option<C>; 2], holder: Actor, form: Form, parent: ParentId) -> Self {
        let mut entry = Self { charges, references: [0; 2], holder, form, parent };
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

pub(super) struct Entries<C> {
    live: FxHashMap<Key, Entry<C>>,
    /// Objects of a repeatable form, while a later one with their value is in `live`. None is empty.
    covered: FxHashMap<Key, Vec<Entry<C>>>,
}

impl<C> Default for Entries<C> {
    fn default() -> Self {
        Self { live: FxHashMap::default(), covered: FxHashMap::default() }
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

    pub fn get_mut(&mut self, key: Key) -> Option<&mut Entry<C>> {
        self.live.get_mut(&key)
    }

    /// Refunds every object with this value, whatever its counts.
    pub fn remove(&mut self, key: Key, accounts: &mut impl Accounts<Charge = C>) {
        while let Some(entry) = self.take(key) {
            entry.refund(accounts);
        }
    }

    /// Not for objects of a repeatable form, which have no parent.
    pub fn remove_where(
        &mut self,
        ends: impl Fn(&Key, &Entry<C>) -> bool,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        let ended = self.live.extract_if(|key, entry| ends(key, entry));
        ended.for_each(|(_, entry)| entry.refund(accounts));
    }

    /// Takes the latest object with this value out of the book. Its charges stand.
    #[inline]
    pub fn take(&mut self, key: Key) -> Option<Entry<C>> {
        if let Some(earlier) = self.covered.get_mut(&key) {
            let next = earlier.pop()?;
            if earlier.is_empty() {
                self.covered.remove(&key);
            }
            return Some(std::mem::replace(self.live.get_mut(&key)?, next));
        }
        self.live.remove(&key)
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
        use std::collections::hash_map::Entry::{Occupied, Vacant};
        if !has_room(&mut self.live, accounts) {
            return;
        }
        match self.live.entry(key) {
            Occupied(mut old) if old.get().form == Form::Repeatable => {
                if has_room(&mut self.covered, accounts) {
                    let earlier = self.covered.entry(key).or_default();
                    match earlier.try_reserve(1) {
                        Ok(()) => earlier.push(old.insert(charge(accounts))),
                        Err(_) => accounts.out_of_memory(),
                    }
                }
            }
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
        let entry = self.live.get_mut(&key)?;
        let holder = entry.holder;
        let side = if entry.references[actor as usize] > 0 { actor } else { holder };
        if side == holder && entry.references[side as usize] == 1 {
            let application = entry.references[Actor::Application as usize];
            if holder == Actor::Application || application == 0 {
                return self.take(key).map(|entry| Released::Object { key, entry });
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
