//! Handles and device memory: who holds what.
//!
//! `table` lists what each vendor function creates, retains or releases, as a [`Rule`]. The
//! [`Book`] applies rules to calls and tells [`Accounts`] of each gain and loss. [`covers`] and
//! [`pins`] answer the verdicts' questions about the table.
//!
//! Most objects are `entries`, and the `plain` ones need not be in the book while they are young.
//! What does not fit there has a module of its own: `contexts`,
//! `captures` and `graphs`, `promises` of objects that come late, OpenGL's `share_groups`, and
//! `virtual_memory`.

mod accounts;
mod arguments;
mod book;
pub mod brackets;
mod captures;
mod children;
mod contexts;
mod entries;
mod entry;
pub mod evidence;
mod graphs;
mod key;
mod kind;
mod live;
mod pairs;
mod parent;
mod place;
mod plain;
mod promises;
mod rule;
mod share_groups;
mod size;
mod table;
mod virtual_memory;

pub use accounts::Accounts;
pub use book::{Book, Concerns, Pending, without_new_graph};
pub use contexts::ThreadScope;
pub use evidence::{covers, pins};
pub use live::applications_objects;
pub use pairs::{Step, pairs};
pub use rule::Rule;
pub use table::rule;

/// For keeping young objects outside the handle book.
pub mod objects {
    pub use super::entry::Entry;
    pub use super::key::Key;
    pub use super::parent::ParentId;
    pub use super::plain::*;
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
    /// Integer-class arguments count from 1: the registers, then the words on the stack.
    fn arg(&self, position: usize) -> u64;
    /// Before the call: points a null argument at a zeroed word that lasts as long as the call.
    /// From then on, `arg` gives that word's address.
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

#[cfg(test)]
mod tests;
