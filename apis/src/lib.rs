//! What gputrack knows of GPU libraries, as tables. Nothing here depends on a run.
//!
//! The [`FAMILIES`] say which functions are GPU calls, and [`handles`] says what each of those
//! creates or releases. The shim asks both while the program runs.

#![forbid(unsafe_code)]

mod families;
pub mod handles;
mod resource;

pub use families::*;
pub use resource::Resource;
