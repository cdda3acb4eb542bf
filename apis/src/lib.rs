//! What gputrack knows of GPU libraries, as tables. Nothing here depends on a run.
//!
//! The [`FAMILIES`] say which functions are GPU calls, and [`handles`] says what each of those
//! creates or releases. The shim asks both while the program runs.
//!
//! [`pools`], [`caches`], [`compilers`] and [`habits`] are what libraries and frameworks are known to do
//! with memory, and [`files`] tells which of them a file belongs to.

#![forbid(unsafe_code)]

pub mod caches;
pub mod compilers;
mod families;
pub mod files;
pub mod habits;
pub mod handles;
pub mod pools;
mod resource;

pub use families::*;
pub use resource::Resource;
