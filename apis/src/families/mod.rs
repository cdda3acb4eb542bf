//! The GPU API families: which libraries belong to each, and which of their symbols are the API.

mod custom;
mod family;
mod first_time;
pub(crate) mod lookup;
mod static_runtime;
mod symbol;
mod table;

pub use family::{Ecosystem, Family};
pub use first_time::Work;
pub use lookup::{Lookup, function_table, lookup, versioned_symbol};
pub use static_runtime::{STATIC_MARKERS, static_function};
pub use symbol::{base_name, without_stream_suffix};
pub use table::FAMILIES;

#[cfg(test)]
mod tests;
