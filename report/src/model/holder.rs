//! What holds a finding's memory.

pub use gputrack_ledger::Hold;
use serde::{Deserialize, Serialize};

/// As it was at the last search, which may have been well before the end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holder {
    /// From a variable to the objects, with `[*]` for many items. Empty if no object was found.
    pub path: String,
    /// The running function that the variable is local to.
    pub function: Option<String>,
    /// For a global of C or C++, the name of its file. The path is empty if that has no symbol for it.
    pub module: Option<String>,
    pub kind: Hold,
    /// 0 for handles.
    pub bytes: u64,
    pub count: u64,
    /// The type and the length of the longest container on the path.
    pub container: Option<String>,
    pub length: Option<u64>,
    /// Of its arrays, where they are alike.
    pub dtype: Option<String>,
    pub shape: Option<Vec<u64>>,
    /// Where it is filled, if the user's code that names it has only one such place.
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Holder {
    /// In its finding's unit.
    pub fn size(&self) -> u64 {
        if self.bytes > 0 { self.bytes } else { self.count }
    }
}

/// Arrays of one type and on one device that were there when `gputrack attach` came.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HeldArrays {
    pub api: String,
    /// None on the host.
    pub device: Option<u32>,
    /// Of all, also those of smaller holders than are listed.
    pub bytes: u64,
    pub count: u64,
    /// Largest first.
    pub holders: Vec<Holder>,
}
