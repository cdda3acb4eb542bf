//! Keeps the ledger.
//!
//! [`call`] brackets each GPU call with a [`context`] on its [`thread`]. A heap block starts in that
//! thread's [`nursery`], where most die unrecorded. The [`survivors`] move to the shared [`blocks`]
//! table and are charged to one of their row's [`sites`]. [`handles`], [`mappings`],
//! [`descriptors`] and [`workers`] charge the other resources the same way.
//!
//! Locks are taken in this order: a resource's table, a row's sites, any one of the rest, and last
//! the ledger's own.

mod activation;
#[cfg(test)]
mod block_tests;
mod blocks;
pub mod call;
mod call_path;
mod callers;
mod charge;
mod context;
pub mod descriptors;
mod first_time;
pub mod handles;
pub mod host;
mod in_flight;
pub mod ledger;
pub mod ledger_file;
pub mod loads;
pub mod mappings;
mod nursery;
mod rows;
mod site_index;
pub mod sites;
mod survivors;
pub mod thread;
pub mod threads;
pub mod totals;
pub mod unjoined;
pub mod workers;

pub use activation::activate;
pub use charge::Charge;
pub use survivors::BLOCKS;
