//! When a deferred allocation was made.

use gputrack_ledger::{RegionId, SourceId};

/// A call, by counts that its thread can read without looking at another's.
#[derive(Clone, Copy, Default)]
pub struct Birth {
    /// The thread's own.
    pub thread_call: u64,
    /// Its shard's.
    pub tick: u64,
    pub source_call: u64,
    pub serial: u32,
    pub source: SourceId,
    pub region: RegionId,
}
