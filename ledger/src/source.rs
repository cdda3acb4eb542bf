//! Where memory comes from: a GPU API, a framework's pool, or the heap between calls.

use crate::records::Text;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The name and the family of the one source of [`Kind::Heap`]. No library's own name has a space.
pub const HEAP: &str = "outside GPU calls";

/// Between GPU calls, a block of this size or more is always recorded, and at its own size.
pub const ALWAYS_SAMPLED: u64 = 384 << 10;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Source {
    pub name: Text,
    pub family: Text,
    /// An index in [`KINDS`].
    pub kind: u32,
    /// The index of the module that defines the API, plus 1.
    pub module: u32,
}

/// A place in the table of sources.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct SourceId(pub u16);

impl SourceId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A report's `kind` has only the first three values. The `library` tells the others there.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The calls of one GPU API.
    #[default]
    Call,
    /// The threads that those calls started.
    Thread,
    /// A GPU library's constructors.
    Load,
    /// The blocks that a framework's pool hands out.
    #[serde(rename = "call", skip_deserializing)]
    Pool,
    /// What the program allocates between GPU calls, which is sampled.
    #[serde(rename = "thread", skip_deserializing)]
    Heap,
}

pub const KINDS: [Kind; 5] = [Kind::Call, Kind::Thread, Kind::Load, Kind::Pool, Kind::Heap];

impl Kind {
    /// Whether it is a GPU library's code that allocates.
    pub fn is_gpu_library(self) -> bool {
        matches!(self, Self::Call | Self::Thread | Self::Load)
    }

    /// Whether it has no calls of its own, and is measured against all GPU calls.
    pub fn follows_all_calls(self) -> bool {
        matches!(self, Self::Thread | Self::Heap)
    }
}
