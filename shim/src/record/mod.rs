//! Keeps the ledger.
//!
//! [`calls`] knows which GPU call each thread is in. What a call keeps is followed by [`heap`],
//! [`handles`] and [`system`], and frameworks' blocks by [`pools`]. They all add it to one of the
//! [`sites`] of one of the [`sources`], which are records in the [`ledger`].
//!
//! [`outside`] is the source for what is kept between GPU calls. The [`timeline`] sets the sources'
//! [`levels`] against the wall clock, and [`totals`] samples the whole process. What rises has its
//! [`holders`] searched for. [`live_sets`] keeps what was alive at peaks and at failures.
//! [`standby`] says when only the levels are kept.
//!
//! Locks are taken in this order: a live set's, standby's, a resource's table, a source's sites, any one of the
//! rest, and last the ledger's own.

mod activation;
pub mod calls;
pub mod handles;
pub mod heap;
pub mod holders;
pub mod ledger;
mod levels;
pub mod live;
pub mod live_sets;
pub mod outside;
pub mod pools;
pub mod sites;
mod sources;
pub mod standby;
pub mod system;
pub mod timeline;
pub mod totals;

pub use activation::activate;
pub use heap::survivors::{BLOCKS, YOUNG_BLOCKS};
pub use sites::allocation::Allocation;
pub use sources::{begin_without_call, open_files_early};
