//! libgputrack.so: the part of gputrack that runs inside the watched program.
//!
//! - [`bind`] finds GPU libraries as they load, and routes their functions through thunks.
//! - [`hooks`] are the libc functions that this library exports: the allocator, and a few more.
//! - [`record`] keeps the ledger: which call is in flight, and what it has kept.
//! - [`finish`] turns the ledger into a report at exit.
//! - [`arch`], [`elf`] and [`sys`] are what those stand on.
//!
//! Three rules hold everywhere. The program's code never runs with a Rust frame beneath it, so
//! exceptions, `longjmp` and cancellation meet only assembly. All work is done inside
//! [`guard::shielded`], so a bug here stops the recording and not the program. And whatever needs
//! much stack, or libc, is done [`sys::aside`].

#![cfg_attr(test, allow(dead_code, unused_imports, unused_macros))]

mod arch;
mod bind;
mod elf;
mod finish;
mod guard;
mod hooks;
mod notes;
mod record;
mod start;
mod sys;

#[cfg(not(test))]
#[global_allocator]
static HEAP: sys::heap::Heap = sys::heap::Heap;
