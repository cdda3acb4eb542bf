//! libgputrack.so: the part of gputrack that runs inside the watched program.
//!
//! It is built in layers. A module uses only those on the lines below its own, and two that
//! share a line do not use each other. Where a lower layer must call a
//! higher one, [`start`] hands it the functions, as [`bind::Callbacks`]. No tool checks this order, so
//! a new `use crate::` line that points upwards is a mistake to catch in review.
//!
//! ```text
//! start              joins the layers, before the program's constructors
//! attach             the first moments in a program that was running already
//! hooks, finish      the functions that are exported; the report at exit
//! trace              the arguments of calls, in the run that `gputrack repro` makes
//! record             calls, heap blocks, handles, pools, their sites, and the ledger
//! holders            what holds a block, among a paused interpreter's objects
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
//! Five rules hold everywhere:
//!
//! - The program's code is called only from assembly, or from a function that has nothing to drop.
//!   So only a signal handler or a cancellation can cut the shim's work short, and recording then stops.
//! - All work is done inside [`sys::guarded`], so a bug here stops the recording and not the program.
//! - Whatever needs much stack, libc or floating point is done [`sys::on_side_stack`].
//! - [`sys::sandbox`] is asked before any system call that recording can do without, and files that are
//!   used more than once are [`sys::held_files`].
//! - A hook's handlers are called only by its own assembly. So an [`arch::Frame`], and the registers
//!   that are read from it, are always those of a call of that function which has not returned.

#![cfg_attr(test, allow(dead_code, unused_imports, unused_macros))]

mod arch;
mod attach;
mod bind;
mod elf;
mod finish;
mod holders;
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
