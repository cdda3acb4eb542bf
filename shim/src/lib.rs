//! libgputrack.so: the part of gputrack that runs inside the watched program.
//!
//! Each module uses only those on the lines below its own.
//!
//! ```text
//! Layers
//! start              joins the layers, before the program's constructors
//! hooks, finish      the libc functions that are exported; the report at exit
//! trace              the arguments of calls, in the run that `gputrack repro` makes
//! record             calls, blocks, handles and the ledger
//! unwind             the program's stacks
//! regions            the named stretches of work that a thread is in
//! python             a thread's Python frames
//! bind               routes GPU functions through thunks, to callbacks that it is handed
//! notes, settings    warnings that a forked child keeps; the user's options
//! elf                loaded modules
//! sys                locks, pages, the heap, the side stack, forks, thread-local state
//! arch               instructions only
//! ```
//!
//! Three rules hold everywhere. The program's code never runs with a Rust frame beneath it, so
//! exceptions, `longjmp` and cancellation meet only assembly. All work is done inside
//! [`sys::guarded`], so a bug here stops the recording and not the program. And whatever needs
//! much stack, libc or floating point is done [`sys::on_side_stack`].

#![cfg_attr(test, allow(dead_code, unused_imports, unused_macros))]

mod arch;
mod bind;
mod elf;
mod finish;
mod hooks;
mod notes;
mod python;
mod record;
mod regions;
mod settings;
mod start;
mod sys;
mod trace;
mod unwind;

#[cfg(not(test))]
#[global_allocator]
static HEAP: sys::heap::Heap = sys::heap::Heap;
