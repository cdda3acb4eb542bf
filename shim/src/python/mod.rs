//! The Python frames of the calling thread, read from CPython's memory without taking the GIL.
//!
//! Only a thread itself changes its frames, and they keep their code alive, so both hold still
//! while it is in the shim. All the same, no page is read before the kernel has said that it can be.
//!
//! [`interpreter`] finds CPython among the modules, and its [`layout`]. [`frames`] follows a
//! thread's chain of frames, whose names are in [`objects`] and whose lines in a [`line_table`].
//! [`mod@own_line`] is for when it is enough to tell lines apart. [`regions`] reads a task's regions.
//! [`arenas`] outlast the interpreter, for the search at exit.
//!
//! The search for holders needs a [`pause`], in which it calls CPython's [`api`] and reads [`locals`].

mod api;
pub mod arenas;
mod frames;
mod interpreter;
mod layout;
mod line_table;
mod locals;
mod objects;
mod own_line;
mod pause;
mod regions;

pub use api::{Api, Visitor};
pub use frames::{Line, stack};
pub use interpreter::{READERS, find, is_loaded, is_shutting_down, wait_for_readers};
pub use locals::{Locals, frames_of, inline_attributes, locals_in};
pub use objects::Objects;
pub use own_line::{Layer, Position, RecentLines, calling_layer, calling_line, own_line};
pub use pause::{Paused, can_be_paused, pause_from_outside, pause_now, request_pause};
pub use regions::{each_open_region, follow_regions};
