//! What one API kept of one resource.

use gputrack_apis::Resource;
use gputrack_ledger::{Kind, TENSORS};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::fmt;

/// Identifies a finding across runs, machines and library versions.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FindingKey {
    /// For a thread, the call that started it; for a load, the library's file name up to `.so`.
    pub api: String,
    pub library: String,
    pub kind: Kind,
    pub resource: Resource,
    /// Set when the resource is `handle`.
    pub handle_type: Option<String>,
}

impl FindingKey {
    pub fn is_tensors(&self) -> bool {
        self.library == TENSORS
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    #[serde(flatten)]
    pub key: FindingKey,
    pub verdict: Verdict,
    pub owner: Owner,
    /// The rate while growing, in requested bytes (or count) per call; 0 unless growing.
    pub per_call: f64,
    pub blocks_per_call: f64,
    /// What is still kept at the end, apart from that growth.
    pub one_time: u64,
    pub stacks: Vec<Stack>,
    /// The forgotten handle that pins this memory.
    pub caused_by: Option<FindingKey>,
    /// The calls it was judged against: the API's own, all GPU calls for a thread, loads for a load.
    #[serde(default)]
    pub calls: u64,
    /// The standard error of `per_call`.
    #[serde(default)]
    pub noise: f64,
    /// What was seen, as a clause that follows the amount: "still growing at call 200".
    #[serde(default)]
    pub detail: String,
    /// Why the owner is who it is, in one sentence. Set when growing.
    #[serde(default)]
    pub evidence: Option<String>,
    /// What gave the growth back in the end: an API's name, or "exit".
    #[serde(default)]
    pub freed_by: Option<String>,
    /// Whether anything pointed to the growing blocks or objects at exit. Objects that the
    /// application lost have it whatever their verdict.
    #[serde(default)]
    pub reachability: Option<Reachability>,
    /// How many calls would tell. Set when inconclusive.
    #[serde(default)]
    pub calls_needed: Option<u64>,
    /// Points of (call number, amount kept), in call order.
    #[serde(default)]
    pub curve: Vec<(u64, u64)>,
    /// In a report of many processes, the index in `processes` of the one these figures are from.
    #[serde(default)]
    pub process: Option<usize>,
    /// In a report of many processes, the indices of all those that have this verdict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen_in: Vec<usize>,
}

impl Finding {
    /// The worse verdict first, then the faster growth, then the larger amount.
    pub fn worst_first(&self, other: &Self) -> Ordering {
        let by_verdict = self.verdict.cmp(&other.verdict);
        by_verdict
            .then(other.per_call.total_cmp(&self.per_call))
            .then(other.one_time.cmp(&self.one_time))
    }

    /// Within a verdict, causes come before what they pin, and bytes before counts.
    pub fn report_order(&self, other: &Self) -> Ordering {
        let rank = |f: &Self| (f.verdict, f.caused_by.is_some(), !f.key.resource.is_bytes());
        rank(self)
            .cmp(&rank(other))
            .then(self.worst_first(other))
            .then_with(|| self.key.cmp(&other.key))
    }
}

/// In order of precedence: among an API's allocation sites the first wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Growing,
    Inconclusive,
    LevelledOff,
    Returned,
    #[default]
    OneTime,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Owner {
    Application,
    Library,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reachability {
    Lost,
    StillReferenced,
}

/// The call path of one block of a finding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stack {
    /// Innermost first, beginning with the allocator's caller. A Python frame is a user's frame
    /// with a file, line and function, and no module or offset; JSON has those in `python`.
    pub frames: Vec<Frame>,
    /// The verdict of this path alone.
    pub verdict: Verdict,
    /// This path's share of the finding's `per_call`.
    pub per_call: f64,
    /// What this path still keeps at the end.
    pub kept: u64,
    /// Whether frames may be missing between the first one and the API's.
    pub partial: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub role: FrameRole,
    /// The resolved path of the file that holds the code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// The return address, as a virtual address in that file. The API's frame has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_id: Option<String>,
    /// Demangled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// As in the symbol table, where that differs from `function`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FrameRole {
    /// Below the API call, or on a vendor's thread.
    #[default]
    Vendor,
    /// The outermost GPU call itself.
    Api,
    /// Above the API call.
    User,
}

/// As the JSON spells it.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// As the JSON spells it.
impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
