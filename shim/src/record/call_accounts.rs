//! Charges what a call in flight hands out.

use super::book::Filing;
use super::call_path::Path;
use super::charge::Charge;
use super::context::Context;
use super::descriptors;
use super::sites::{Account, Refunder, What};
use crate::arch::Registers;
use crate::sys::pages::Reader;
use gputrack_apis::handles::objects::{Created, Entry, Key, ParentId};
use gputrack_apis::handles::{Accounts, Actor, HandleType};
use gputrack_report::Resource;

pub struct CallAccounts<'a> {
    memory: &'a Reader,
    context: &'a Context,
    /// Where a nested call came from.
    nested: Option<Registers>,
    /// The user's Python line, once it has been looked up.
    pub line: Option<u64>,
    filing: Filing,
    has_charged: bool,
}

impl<'a> CallAccounts<'a> {
    #[inline(always)]
    pub fn new(memory: &'a Reader, context: &'a Context, nested: Option<Registers>) -> Self {
        let filing = Filing::new(Refunder::new(Some(context), 0));
        Self { memory, context, nested, line: None, filing, has_charged: false }
    }

    pub fn has_only_refunded(&self) -> bool {
        self.filing.has_refunded && !self.has_charged
    }

    /// The charges for its handle and for its bytes.
    pub fn charge_for(&mut self, object: &Created) -> [Option<Charge>; 2] {
        let Created { handle_type, bytes, holder, .. } = *object;
        [
            handle_type.and_then(|of| self.charge(Resource::Handle, Some(of), 1, holder)),
            bytes.and_then(|(resource, size)| self.charge(resource, None, size, holder)),
        ]
    }
}

impl Accounts for CallAccounts<'_> {
    type Charge = Charge;

    fn charge(
        &mut self,
        resource: Resource,
        handle_type: Option<&'static HandleType>,
        amount: u64,
        holder: Actor,
    ) -> Option<Charge> {
        let (context, memory) = (self.context, self.memory);
        self.has_charged = true;
        let mut path = match self.nested {
            Some(caller) => Path::trace(memory, context, caller),
            None => {
                self.line = self.line.or_else(|| Path::line_for(handle_type, memory, context));
                Path::of_call(memory, context, resource, self.line)
            }
        };
        let handle_type = handle_type.map_or("", |of| of.name);
        let what = What { handle_type, holder, ..What::of(resource) };
        Account::open(context)?.charge(what, amount, &mut path)
    }

    fn refund(&mut self, charge: Charge) {
        self.filing.refund(charge);
    }

    fn transfer(&mut self, charge: Charge, holder: Actor) -> Charge {
        self.filing.transfer(charge, holder)
    }

    fn out_of_memory(&mut self) {
        self.filing.out_of_memory();
    }

    fn hand_out_descriptor(&mut self, descriptor: i32, holder: Actor) {
        let by = Refunder::new(Some(self.context), 0);
        descriptors::hand_out(descriptor, by, || self.charge(Resource::Fd, None, 1, holder));
    }

    fn take_young(&mut self, key: Key) -> Option<Entry<Charge>> {
        let entry = self.filing.take_young(key);
        self.filing.close();
        entry
    }

    fn end_young(&mut self, parent: ParentId) {
        self.filing.end_young(parent);
        self.filing.close();
    }

    fn count_filed(&mut self, key: Key, change: i8) {
        self.filing.count_filed(key, change);
    }
}
