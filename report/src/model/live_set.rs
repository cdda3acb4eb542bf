//! What was alive at a peak, or when an allocation failed.

use super::{Finding, Holder, Report, Resource, Stack};
use serde::{Deserialize, Serialize};

/// A cause accounts for at least one part in so many of what the device held.
const LEAST_CAUSE: u64 = 10;

/// One kind of memory on one device, at one moment. Amounts are bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveSet {
    pub process: Option<usize>,
    pub device: Option<u32>,
    pub resource: Resource,
    /// In seconds since the start.
    pub at: f64,
    /// All that was in use.
    pub bytes: u64,
    pub free_in_pools: u64,
    /// The rest of the device. Only `run` reads these.
    pub driver: Option<u64>,
    pub other_processes: Option<u64>,
    /// Largest first.
    pub live: Vec<Live>,
}

/// The blocks of one call path or line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Live {
    /// As in a finding. Both are empty for the sum of the smallest paths.
    pub api: String,
    pub library: String,
    pub bytes: u64,
    pub count: u64,
    /// Only PyTorch's tensors have one.
    pub role: Option<Role>,
    pub growing: bool,
    /// The free bytes of a pool's segments that can't be released while these blocks are in them.
    pub pins: u64,
    pub stack: Stack,
    pub holders: Vec<Holder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Parameters,
    Gradients,
    OptimiserState,
    Activations,
    Other,
}

/// The latest failed allocation of one call path, or the kernel's kill of a process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OutOfMemory {
    /// As in a finding. Both are empty for a kill.
    pub api: String,
    pub library: String,
    /// 0 where it is not known.
    pub requested: u64,
    pub count: u64,
    /// Whether the work ended there.
    pub fatal: bool,
    pub cause: Cause,
    /// Whether a pool was at a limit of its own, such as its share of the device.
    pub at_limit: bool,
    pub largest_free: Option<u64>,
    pub stack: Stack,
    #[serde(flatten)]
    pub memory: LiveSet,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Growth,
    #[default]
    Peak,
    Fragmentation,
    OtherProcesses,
}

impl LiveSet {
    pub fn grown(&self) -> u64 {
        let growing = self.live.iter().filter(|live| live.growing);
        growing.fold(0, |sum, live| live.bytes.saturating_add(sum))
    }
}

impl Report {
    /// For a process that the kernel has killed for lack of host memory.
    pub fn add_kill(&mut self) {
        let is_on_host =
            |it: &Finding| it.key.resource.is_bytes() && it.key.resource != Resource::Device;
        let grown = self.growing().filter(|it| is_on_host(it)).map(Finding::total);
        let grown = grown.fold(0, u64::saturating_add);
        let (at, bytes) =
            self.breakdown.as_ref().map(|it| (it.duration, it.host.parts.rose)).unwrap_or_default();
        self.out_of_memory.iter_mut().for_each(|failure| failure.fatal = false);
        self.out_of_memory.push(OutOfMemory {
            count: 1,
            fatal: true,
            cause: if grown > bytes / LEAST_CAUSE { Cause::Growth } else { Cause::Peak },
            memory: LiveSet { resource: Resource::Host, at, bytes, ..LiveSet::default() },
            ..OutOfMemory::default()
        });
    }
}

impl OutOfMemory {
    pub fn is_kill(&self) -> bool {
        self.api.is_empty()
    }

    /// The largest amount without which the request would have fitted. Where there is none, the
    /// work itself needed too much at once.
    pub(super) fn find_cause(&self) -> Cause {
        let LiveSet { bytes, free_in_pools, other_processes, .. } = self.memory;
        let others = other_processes.filter(|_| !self.at_limit).unwrap_or(0);
        let least = bytes.saturating_add(free_in_pools).saturating_add(others) / LEAST_CAUSE;
        let amounts = [
            (self.memory.grown(), Cause::Growth),
            (free_in_pools, Cause::Fragmentation),
            (others, Cause::OtherProcesses),
        ];
        let largest = amounts.into_iter().max();
        largest.filter(|it| it.0 >= least.max(self.requested).max(1)).map_or(Cause::Peak, |it| it.1)
    }
}
