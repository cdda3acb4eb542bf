//! What grew in one named stretch of the program's work.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Region {
    pub name: String,
    /// How often it began.
    pub count: u64,
    /// The growth that was born in it and in the regions inside it, in bytes or as a count.
    pub total: u64,
    pub per_region: f64,
}
