//! The prototypes of the functions that a reproducer can call. Another library is more rows in
//! the text files here, which a test compiles against the vendor's headers.
//!
//! ```text
//! library cufft cufft.h cufft                          the family, its header, its name after -l
//! number cufftType int CUFFT_R2C=0x2a CUFFT_C2C=0x29   also `flags`; @name lends names to a plain type
//! handle cufftHandle plan int                          the noun, and the type if it is no pointer
//! struct cl_buffer_region size_t origin, size_t size
//! cufftResult cufftPlan1d(cufftHandle *plan, int nx, cufftType type, int batch) -> cufftDestroy
//! cufftResult cufftDestroy(cufftHandle plan: ends)
//! ```
//!
//! An indented line continues a row, and `define NAME ...` names parameters that rows share. `version` gives
//! the C that prints the version, `pending` a status that is no failure, and `token` a type of opaque bytes.
//! `before 12` in front of a row gives the prototype for earlier major versions of the library. A structure's
//! field that ends in `: = 0` is left zero.
//!
//! A pointer to a handle makes an object, which the function after `->` releases. A pointer to const is
//! one value to copy, and any other pointer is an output. A parameter named `queue`, `stream` or `launch` means that the
//! call enqueues work, and one named `size` gives new memory its extent. The rest follows a colon:
//!
//! | Role | The parameter is |
//! |---|---|
//! | `changes`, `retains`, `ends` | an object that the call configures, retains or releases; `slot` is the index of the part that it changes |
//! | `in N`, `out N`, `after N` | an array to copy, of new objects, or of events to wait for. `N` is a number or a parameter |
//! | `optional`, `found`, `status` | a new object that need not be asked for; how many were returned; the error code |
//! | `data [SIZE]`, `device` | bulk data, or memory from the library; only the latter |
//! | `properties`, `argument SIZE` | pairs up to a zero; a kernel's argument or an attribute's value |
//! | `source COUNT LENGTHS`, `kernel`, `options` | the program's own text |
//! | `ptx`, `callback`, `= C` | replaced by an empty kernel, an empty function, or that C |
//! | `factor` | a pointer to one number, on the host or in memory from the library |
//! | `or FUNCTION` | an object of the program's compiled code. If it is not known, that function makes an empty one |
//! | `from FUNCTION` | a token, which that function makes anew |
//! | `answer SIZE NAME CONSTANT TYPE` | a query's result, which holds handles when `NAME` is that constant |
//! | `code FUNCTION` | compiled code; that function makes an empty kernel from source instead |
//!
//! A word after the parameters says that the function `starts` its library, sets `ambient` state such as the
//! current context, `closes` what another began, `completes` what others wait for, or `waits` for the device, as
//! a call also does with a parameter named `blocking`.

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
