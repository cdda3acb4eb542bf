//! Writes the ledger.
//!
//! It begins in private memory if a GPU library's constructors run before any GPU call, and moves
//! to its file at the first call. A record keeps its address for good.

mod calls;
mod details;
pub mod ledger_file;
mod python_lines;
mod snapshot;
mod storage;
mod tables;

pub use calls::{
    CLOCK, CallCounter, Shard, calls_to, count_load, is_exiting, mark_exiting, moment, now,
    process_calls, set_purpose, shards, sources,
};
pub use details::{NOTED, add_new_files, create, note, note_warning};
pub use python_lines::{PYTHON_LINES, python_frames, shared_text};
pub use snapshot::{copy, snapshot};
pub use tables::{
    TABLES, exists, move_into, push, push_with, record, set_description, site_of, text, used,
    with_lock,
};
