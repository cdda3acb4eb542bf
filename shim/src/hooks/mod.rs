//! The libc functions that the shim exports.
//!
//! Each is a few instructions of assembly and one line of an [`export::exports!`] table.

mod allocator;
mod allocator_extras;
mod cupy;
mod cupy_pinned;
mod descriptors;
mod exits;
mod export;
mod forks;
mod jumps;
mod loader;
mod mappings;
mod nvtx;
mod onnx_runtime;
mod pytorch;
mod pytorch_pinned;
mod queries;
mod regions;
mod rmm;
mod roctx;
mod seccomp;
mod shared_memory;
mod tensorflow;
mod threads;
mod unknown_pool;
mod xla;

use crate::bind::Router;
use crate::elf::Dynamic;
use std::ops::Range;

/// For a module that is no GPU library: which of its functions need a thunk, if any do.
pub fn router(dynamic: &Dynamic, span: &Range<usize>) -> Option<Router> {
    allocator_extras::allocator_router(dynamic, span)
        .or_else(|| pytorch::router(dynamic))
        .or_else(|| rmm::router(dynamic))
        .or_else(|| tensorflow::router(dynamic))
        .or_else(|| roctx::router(dynamic))
}

/// Hooks the pools that export no function, and so have no router.
pub fn adopt(dynamic: &Dynamic, all: &[Dynamic]) {
    cupy::adopt(dynamic, all);
    cupy_pinned::adopt(dynamic, all);
    onnx_runtime::adopt(dynamic, all);
    pytorch_pinned::adopt(dynamic);
    xla::adopt(dynamic);
}

pub static EXPORTS: &[&[&crate::bind::Export]] = &[
    allocator::EXPORTS,
    &[&allocator::FREE],
    descriptors::EXPORTS,
    exits::EXPORTS,
    forks::EXPORTS,
    jumps::EXPORTS,
    loader::EXPORTS,
    mappings::EXPORTS,
    nvtx::EXPORTS,
    seccomp::EXPORTS,
    shared_memory::EXPORTS,
    threads::EXPORTS,
];
