//! The GPU API families: which libraries belong to each, and which of their symbols are the API.

mod custom;
mod families;
mod family;
pub(crate) mod first_time;
pub(crate) mod listing;
pub(crate) mod lookup;
mod static_runtime;
mod symbol;

pub use families::FAMILIES;
pub use family::{Ecosystem, Family};
pub use lookup::{Lookup, lookup, versioned_symbol};
pub use static_runtime::{STATIC_MARKERS, static_function};
pub use symbol::base_name;
pub(crate) use symbol::without_stream_suffix;

#[cfg(test)]
mod tests;
