//! Loaded ELF modules, as the dynamic loader left them in memory.

mod dynamic;
mod file;
mod identity;
mod link_map;
mod segments;
mod write;

pub use dynamic::{Dynamic, FUNCTION, Slot, Symbol, tag};
pub use file::{Elf, strings_of, with_file};
pub use identity::{
    MARK, in_libc, is_attached, is_glibc, is_second_copy, is_shim, is_this_shim, next_function,
    note_if_attached, own_name, this_shim,
};
pub use link_map::{LinkMap, modules};
pub use segments::Segments;
pub use write::{Writer, write_code};
