//! Where memory comes from.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Where the allocating code ran.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Inside a GPU API call.
    #[default]
    Call,
    /// On a thread that a GPU call started.
    Thread,
    /// In a GPU library's constructors.
    Load,
}

/// As the JSON spells it.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
