//! What one source kept of one resource.

use super::{Blame, Holder, Observed, Stack};
use gputrack_apis::Resource;
use gputrack_apis::caches::Cache;
use gputrack_apis::compilers::CODE;
use gputrack_ledger::{HEAP, Kind};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Identifies a finding across runs, machines and library versions.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FindingKey {
    /// The source's name. For a thread, the call that started it; for a load, the library's file
    /// name up to `.so`.
    pub api: String,
    pub library: String,
    pub kind: Kind,
    pub resource: Resource,
    /// Set when the resource is `handle`.
    pub handle_type: Option<String>,
    /// The device's index as the program numbers it, where that is known.
    #[serde(default)]
    pub device: Option<u32>,
    /// Whether it is the private memory of the process's forked workers, and not its own heap.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_workers: bool,
}

impl FindingKey {
    pub fn heap(resource: Resource) -> Self {
        let (api, library) = (HEAP.to_owned(), HEAP.to_owned());
        Self { api, library, kind: Kind::Heap, resource, ..Self::default() }
    }

    /// Whether it is what the process itself allocates between GPU calls.
    pub fn is_own_heap(&self) -> bool {
        self.kind == Kind::Heap && !self.in_workers
    }

    /// Whether its amounts are estimated from samples. Large mappings are all counted.
    pub fn is_estimated(&self) -> bool {
        self.is_own_heap() && self.resource == Resource::Host
    }

    /// What the handle table calls its objects.
    pub fn object_type(&self) -> &str {
        match self.resource {
            Resource::Device => "device",
            Resource::Pinned => "pinned",
            Resource::Managed => "managed",
            _ => self.handle_type.as_deref().unwrap_or("handle"),
        }
    }

    /// Whether it counts objects that hold compiled code.
    pub fn is_code(&self) -> bool {
        CODE.contains(&self.object_type())
    }

    /// Whether nothing says that the two are on different devices.
    pub fn may_share_device(&self, other: &Self) -> bool {
        self.device.zip(other.device).is_none_or(|(one, other)| one == other)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    #[serde(flatten)]
    pub key: FindingKey,
    pub verdict: Verdict,
    pub owner: Owner,
    /// The rate while growing, in requested bytes (or count) for each of `calls`; 0 unless growing.
    pub per_call: f64,
    pub blocks_per_call: f64,
    /// What is still kept at the end, apart from that growth.
    pub one_time: u64,
    /// How many blocks or objects are kept at the end, with the growth. Of the sampled heap, only
    /// the samples are counted.
    #[serde(default)]
    pub blocks: u64,
    pub stacks: Vec<Stack>,
    /// Largest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holders: Vec<Holder>,
    /// The finding whose objects pin this memory.
    pub caused_by: Option<FindingKey>,
    /// The compiler that runs again and again, if that is why it grows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    /// What it was judged against: the API's calls, all GPU calls, a library's loads or steps.
    #[serde(default)]
    pub calls: u64,
    /// For a pool's blocks, what those calls are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    /// The rate for each of the user's steps, where those can be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_step: Option<f64>,
    /// The rate for each allocation of the call paths that grow, which healthy callers don't dilute.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_allocation: Option<f64>,
    /// The standard error of `per_call`.
    #[serde(default)]
    pub noise: f64,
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
    #[serde(flatten)]
    pub timing: Timing,
    /// Those that it grew in, largest share first.
    #[serde(default)]
    pub regions: Vec<Region>,
    /// In a report of many processes, the index in `processes` of the one these figures are from.
    #[serde(default)]
    pub process: Option<usize>,
    /// In a report of many processes, the indices of all those that have this verdict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen_in: Vec<usize>,

    /// These two follow from the whole report. [`Report::derive`](super::Report::derive) sets them.
    #[serde(default)]
    pub total_bytes: u64,
    #[serde(default)]
    pub full_in: Option<f64>,

    /// Why it has its verdict and its owner. A file has only the sentences that are made of them.
    #[serde(skip)]
    pub observed: Option<Observed>,
    #[serde(skip)]
    pub blame: Option<Blame>,
    /// The known cache that its growth or doubt is in.
    #[serde(skip)]
    pub cache: Option<&'static Cache>,
    /// What was seen, as a clause that follows the amount: "still growing at call 200".
    #[serde(default)]
    pub detail: String,
    /// Why the owner is who it is, in one sentence. Set when growing.
    #[serde(default)]
    pub evidence: Option<String>,
    #[serde(default)]
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// A turn of the user's loop, or a trainer's optimiser step.
    Step,
    Allocation,
}

/// Growth by the wall clock. Times are seconds since the program started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timing {
    pub since: Option<f64>,
    /// In bytes or as a count, from `since` to `last_rose`; 0 unless growing.
    pub per_hour: f64,
    pub last_rose: Option<f64>,
    pub still_rising: bool,
}

impl Timing {
    /// The rate at the end, which is 0 once the growth has stopped or paused.
    pub fn present_per_hour(&self) -> f64 {
        if self.still_rising { self.per_hour } else { 0.0 }
    }
}

/// What grew in one named stretch of the program's work.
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
