//! The handle book, and the part of its accounts that needs no call in flight.

use super::backdating::Backdater;
use super::charge::Charge;
use super::sites::{self, Refunder};
use super::young_objects::{YOUNG_OBJECTS, Young};
use crate::sys::{Lock, PerProcess, status};
use gputrack_apis::handles::objects::{Entry, Key, ParentId};
use gputrack_apis::handles::{Accounts, Actor, Book, HandleType};
use gputrack_ledger::Event;
use gputrack_report::Resource;

pub static BOOK: PerProcess<Lock<Book<Charge>>> = PerProcess::new();

/// Empties the book. Each is given as its inverted value, and its charges.
pub fn take_applications_objects() -> Vec<(usize, [Option<Charge>; 2])> {
    let mut objects = Vec::new();
    if let Some(book) = BOOK.lock().map(|mut book| std::mem::take(&mut *book)) {
        gputrack_apis::handles::applications_objects(&book, |value, charges| {
            objects.push((value as usize, charges))
        });
    }
    objects
}

/// Accounts for objects that have been made already.
pub struct Filing {
    by: Refunder,
    backdater: Backdater,
    pub has_refunded: bool,
}

impl Filing {
    #[inline(always)]
    pub fn new(by: Refunder) -> Self {
        Self { by, backdater: Backdater::default(), has_refunded: false }
    }

    /// Gives up the source that the latest young object was charged to.
    #[inline(always)]
    pub fn close(&mut self) {
        self.backdater.close();
    }

    /// Its entry, with the charges in the ledger.
    pub fn charged(&mut self, young: Young) -> Entry<Charge> {
        let Young { mut entry, birth, shard, is_deferred, .. } = young;
        if is_deferred {
            let account = self.backdater.at(&birth, shard);
            match account {
                Some(account) => entry.charges = entry.charges.map(|due| account.charge_due(due?)),
                None => entry.charges = [None; 2],
            }
        }
        entry
    }
}

impl Accounts for Filing {
    type Charge = Charge;

    fn charge(
        &mut self,
        _: Resource,
        _: Option<&'static HandleType>,
        _: u64,
        _: Actor,
    ) -> Option<Charge> {
        None
    }

    #[inline]
    fn refund(&mut self, charge: Charge) {
        self.close();
        self.has_refunded = true;
        self.by.refund(charge);
    }

    fn transfer(&mut self, charge: Charge, holder: Actor) -> Charge {
        self.close();
        sites::transfer(charge, holder).unwrap_or(charge)
    }

    fn out_of_memory(&mut self) {
        status::stop(Event::OutOfMemory);
    }

    #[inline]
    fn take_young(&mut self, key: Key) -> Option<Entry<Charge>> {
        YOUNG_OBJECTS.take_to_file(key).map(|young| self.charged(young))
    }

    fn end_young(&mut self, parent: ParentId) {
        for young in YOUNG_OBJECTS.take_children(parent) {
            self.charged(young).refund(self);
        }
    }

    #[inline]
    fn count_filed(&mut self, key: Key, change: i8) {
        YOUNG_OBJECTS.count_filed(key, change);
    }
}
