//! What was alive at a peak, or when an allocation failed. These records are rewritten in place.

use super::moment::Tick;
use super::site::{Backtrace, SiteId};
use super::source::SourceId;
use bytemuck::{Pod, Zeroable};

pub const LIVE_SITES: usize = 256;

/// One site's part of a [`LiveSet`].
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct LiveSite {
    pub site: SiteId,
    pub blocks: u32,
    pub size: u64,
    /// The free bytes of a pool's segments that can't be released while these blocks are in them.
    pub pinned: u64,
    /// How many calls or runs its blocks are from, if it has reached a new peak of late and none of
    /// them left most of the bytes. Otherwise 0.
    pub rises: u64,
}

/// One kind of memory on one device, at one moment. Amounts are bytes.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct LiveSet {
    /// In nanoseconds since the program started.
    pub time: u64,
    pub tick: Tick,
    /// As in a site.
    pub device: u32,
    pub resource: u32,
    /// The pools' blocks, and what GPU calls hold apart from the pools' reserve. At a peak it can be
    /// 1 % above the sum of the sites, which are not copied for every new record.
    pub in_use: u64,
    pub reserved: u64,
    /// What the sites have that there was no room for.
    pub rest: u64,
    /// The largest first. Those that are not used have no size.
    pub sites: [LiveSite; LIVE_SITES],
}

/// The latest failed allocation of one call path.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Failure {
    pub source: SourceId,
    /// 1 if a pool refused without asking the device, as it does at a limit of its own.
    pub is_at_limit: u8,
    /// 1 on a thread that runs backward passes, which has no Python frames.
    pub is_in_backward_pass: u8,
    /// How often it failed. A failure that was retried with success is taken off again.
    pub count: u32,
    pub stack: Backtrace,
    /// 0 where the call does not tell.
    pub requested: u64,
    /// How often the program had set the GPU to compute.
    pub computed: u64,
    /// The largest free piece in the pool's segments, or 0 where those are not known.
    pub largest_free: u64,
    pub live: LiveSet,
}

/// The latest large range of addresses that one API's calls reserved. A driver does so for device
/// memory, its own too.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Reservation {
    pub source: SourceId,
    pub unused: [u16; 3],
    pub size: u64,
    pub stack: Backtrace,
}
