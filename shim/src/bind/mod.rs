//! Routes every call of a GPU library through a thunk, however the caller finds the function.
//!
//! The shim exports no GPU symbol. When a library appears, [`scan`] gives each of its API functions
//! a thunk ([`bindings`]), points the library's own symbols at the thunks ([`redirect`]), and
//! patches the slots that are bound already ([`slots`]). What the thunks lead to is handed in, as
//! [`Callbacks`].

mod activation;
pub mod bindings;
mod callbacks;
mod constructors;
mod exports;
pub mod files;
pub mod landmarks;
mod library;
pub mod lookups;
pub mod modules;
mod redirect;
mod rescan;
mod scan;
mod slots;
mod static_runtime;
pub mod tables;
mod too_late;

pub use callbacks::{Callbacks, Changes, Route, Router};
pub use exports::Export;
pub use landmarks::{are_frees_seen, landmarks};
pub use rescan::{rescan, start};
pub use scan::{CLOSING, Occasion};
