//! Follows heap blocks.
//!
//! The allocator's hooks come to [`host`]. A block that is made in a GPU call starts in its thread's
//! [`nursery`], where most die unrecorded. The [`survivors`] are recorded at a site, and move to the
//! shared table of [`blocks`]. Between GPU calls, only the blocks that [`sampling`] picks are followed.

mod address_map;
#[cfg(test)]
mod block_tests;
pub mod blocks;
pub mod host;
pub mod nursery;
pub mod sampling;
pub mod survivors;
