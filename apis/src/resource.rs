//! What a program can keep.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    #[default]
    Host,
    Device,
    Pinned,
    Managed,
    Mapped,
    Handle,
    Fd,
    Thread,
}

impl Resource {
    /// Whether amounts are bytes, as opposed to counts.
    pub fn is_bytes(self) -> bool {
        !matches!(self, Self::Handle | Self::Fd | Self::Thread)
    }
}

/// As the JSON spells it.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
