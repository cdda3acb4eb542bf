//! Keeps the ledger.
//!
//! [`call`] brackets each GPU call with a [`context`] on its [`thread`]. A heap block starts in that
//! thread's [`nursery`], where most die unrecorded. The [`survivors`] move to the shared [`blocks`]
//! table and are charged to one of their source's [`sites`]. [`handles`], [`mappings`],
//! [`descriptors`] and [`workers`] charge the other resources the same way. Most handles are
//! [`plain_objects`], which start among the [`young_objects`], and reach the [`book`] only if their
//! thread's [`tenuring`] finds them still alive.
//!
//! Two sources are no GPU call's: [`tensors`] for PyTorch's pool, and [`outside`] for the blocks that
//! [`sampling`] picks between calls. The [`timeline`] sets them all against the wall clock.
//! [`regions`] keeps apart what a site has from each named stretch of the work.
//!
//! Locks are taken in this order: a resource's table, a source's sites, any one of the rest, and last
//! the ledger's own.

mod activation;
mod address_map;
mod backdating;
mod batch;
mod birth;
#[cfg(test)]
mod block_tests;
pub mod blocks;
pub mod book;
pub mod call;
mod call_accounts;
mod call_path;
mod call_view;
mod callers;
mod charge;
mod context;
pub mod deferral;
pub mod descriptors;
mod fast_path;
mod first_time;
mod handles;
pub mod host;
pub mod in_flight;
pub mod ledger;
pub mod ledger_file;
mod levels;
pub mod live;
pub mod loads;
pub mod mappings;
pub mod nursery;
pub mod outside;
mod plain_objects;
mod refunds;
pub mod regions;
mod runs;
pub mod sampling;
mod site_index;
pub mod sites;
mod sources;
mod survivors;
pub mod tensors;
mod tenuring;
pub mod thread;
pub mod threads;
pub mod timeline;
pub mod totals;
pub mod unjoined;
pub mod workers;
mod young_objects;

pub use activation::activate;
pub use charge::Charge;
pub use survivors::{BLOCKS, YOUNG};
