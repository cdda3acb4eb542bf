//! The process by the wall clock: what the system says that it uses, beside what is recorded.

use super::moment::Tick;
use super::source::SourceId;
use bytemuck::{Pod, Zeroable};
use std::time::Duration;

/// One moment. All amounts are bytes.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Point {
    /// In nanoseconds, since the program started and since 1970.
    pub time: u64,
    pub date: u64,
    /// See [`place_of`].
    pub place: u64,
    /// 1 once the program, or its Python, has begun to shut down.
    pub is_ending: u64,
    /// Resident memory, and the parts of it that are files' pages and shared memory.
    pub resident: u64,
    pub files: u64,
    pub shared: u64,
    /// How high `resident` can go on this machine and in this cgroup. Only the first point has it.
    pub limit: u64,
    /// gputrack's own heap.
    pub own: u64,
    /// What GPU calls keep, and what is kept outside them, by the first five of `RESOURCES`.
    pub inside: [u64; 5],
    pub outside: [u64; 5],
    /// How often the program has set the GPU to compute, and has waited for it. Version 2 does not say.
    pub computed: u64,
    pub waited: u64,
}

/// What a pool says of one device, at one point.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct PoolLevel {
    pub point: u32,
    pub device: u32,
    pub in_use: u64,
    pub reserved: u64,
    /// The source of its blocks.
    pub source: SourceId,
    pub unused: [u16; 3],
    /// The part of `in_use` that was not asked for.
    pub rounding: u64,
    /// The part of `reserved` that graphs' private pools have.
    pub for_graphs: u64,
}

pub fn seconds(nanoseconds: u64) -> f64 {
    (nanoseconds / 1000) as f64 / 1e6
}

/// Puts moments in order by the process's clock, which can't itself tell the time in a call from
/// that after it.
pub fn place_of(tick: Tick, is_after_call: bool) -> u64 {
    tick.0.saturating_mul(2).saturating_add(is_after_call.into())
}

/// How long after a point the next is due, by the time since the first. So a day takes some 800, and a point's time is never
/// more than 2 % off.
pub fn spacing(time: Duration) -> Duration {
    (time / 64).max(Duration::from_millis(10))
}

/// The level at which a point is due in any case, for a source that had one at this level.
#[inline(always)]
pub fn next_height(level: u64) -> u64 {
    level.saturating_add((level / 64).max(1 << 20))
}
