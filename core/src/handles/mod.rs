//! Handles and device memory.
use crate::api::Family;
use crate::report::Resource;

/// What one function does to handles.
#[derive(Debug)]
pub struct Rule;
pub fn rule(_family: &Family, _symbol: &str) -> Option<&'static Rule> {
    None
}

#[derive(Debug)]
pub struct HandleType {
    /// As in reports, and as a noun in sentences: `plan`, `event`.
    pub name: &'static str,
}

/// On whose behalf a call is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    Application,
    Library,
}

/// One call in flight, as the shim sees it.
pub trait Call {
    /// Integer-class arguments count from 1: six registers, then the words on the stack.
    fn arg(&self, position: usize) -> u64;
    /// Before the call: points a null argument at a zeroed word that lasts as long as the call.
    fn supply_out_arg(&mut self, position: usize);
    /// None where the address is not readable.
    fn read_u32(&self, address: u64) -> Option<u32>;
    fn read_u64(&self, address: u64) -> Option<u64>;
    fn actor(&self) -> Actor;
    /// Tells two loaded copies of a library apart.
    fn library_instance(&self) -> u32;
    /// For a nested call: whether the application passed this pointer to the outermost call.
    fn is_outer_argument(&self, pointer: u64) -> bool;
}

/// Where the book's gains and losses go.
pub trait Accounts {
    type Charge: Copy;
    /// `handle_type` is set for `Resource::Handle` only.
    fn charge(
        &mut self,
        resource: Resource,
        handle_type: Option<&'static HandleType>,
        amount: u64,
        holder: Actor,
    ) -> Option<Self::Charge>;
    fn refund(&mut self, charge: Self::Charge);
    /// Keeps the charge with the call that made it, under another holder.
    fn transfer(&mut self, charge: Self::Charge, holder: Actor) -> Self::Charge;
    /// The book could not grow, so a handle went unrecorded.
    fn out_of_memory(&mut self);
}

/// A thread's current context and capture state. All zero bytes is the initial value.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadScope {
    _current: u64,
}

/// What `before` hands to `after`.
#[derive(Clone, Copy)]
pub struct Pending<C>(Option<C>);

pub struct Book<C>(Vec<C>);
impl<C> Default for Book<C> {
    fn default() -> Self {
        Self(Vec::new())
    }
}
impl<C> Default for Pending<C> {
    fn default() -> Self {
        Self(None)
    }
}

impl Rule {
    /// Whether `Book::before` has anything to do for this call; if not, `Pending::default()` stands for it.
    pub fn acts_before(&self, _call: &impl Call) -> bool {
        false
    }
    /// Whether the book need not hear of this call at all: an enqueue without an event, `cudaFree(0)`.
    pub fn is_idle(&self, _call: &impl Call) -> bool {
        false
    }
}

impl<C: Copy> Book<C> {
    pub fn before(
        &mut self,
        _rule: &Rule,
        _call: &mut impl Call,
        _scope: &mut ThreadScope,
        _accounts: &mut impl Accounts<Charge = C>,
    ) -> Pending<C> {
        Pending(self.0.pop())
    }
    pub fn after(
        &mut self,
        _rule: &Rule,
        _call: &impl Call,
        _result: u64,
        pending: Pending<C>,
        _scope: &mut ThreadScope,
        _accounts: &mut impl Accounts<Charge = C>,
    ) {
        self.0.extend(pending.0)
    }
}

/// Whether the table knows every handle that `api` could involve.
pub fn covers(_family: &Family, _api: &str) -> bool {
    false
}
/// Whether memory that `api` allocated is known to stay while a handle of that type, made by `holder`'s family, lives.
pub fn pins(_holder: &Family, _handle_type: &str, _family: &Family, _api: &str) -> bool {
    false
}
