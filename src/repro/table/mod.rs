//! The prototypes of the functions that a reproducer can call. Another library is more rows in
//! the text files here, whose notation docs/repro.md explains.

mod model;
mod parse;
mod recipes;
#[cfg(test)]
mod tests;

pub use model::*;

use std::sync::LazyLock;

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    parse::parse(&[
        include_str!("opencl.txt"),
        include_str!("cuda.txt"),
        include_str!("nvidia_libraries.txt"),
        include_str!("nvidia_maths.txt"),
        include_str!("nvidia_handles.txt"),
    ])
});
