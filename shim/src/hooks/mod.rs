//! The libc functions that the shim exports.
//!
//! Each is a few instructions of assembly and one row of an [`export::exports!`] table.

mod allocator;
mod allocator_extras;
mod descriptors;
mod export;
mod forks;
mod jumps;
mod loader;
mod mappings;
mod shared_memory;
mod threads;

pub use allocator_extras::allocator_router;

pub static EXPORTS: &[&[&crate::bind::Export]] = &[
    allocator::EXPORTS,
    &[&allocator::FREE],
    descriptors::EXPORTS,
    forks::EXPORTS,
    jumps::EXPORTS,
    loader::EXPORTS,
    mappings::EXPORTS,
    shared_memory::EXPORTS,
    threads::EXPORTS,
];
