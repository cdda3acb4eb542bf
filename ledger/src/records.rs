//! The records that every version has. All zero bytes is a valid, empty value of each.

use crate::Process;
use bytemuck::{Pod, Zeroable};
use gputrack_apis::Resource;
use serde::{Deserialize, Serialize};

pub const MAGIC: [u8; 8] = *b"GPUTRACK";
pub const MAX_SOURCES: usize = 2048;
pub const RECENT_CALLS: usize = 256;

/// What is known of the process before its first GPU call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Description {
    pub process: Process,
    pub glibc: Option<String>,
    pub allocator: Option<String>,
    /// Whether it was running before the shim came.
    #[serde(default)]
    pub is_attached: bool,
}

/// A string in the text section.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Text {
    pub offset: u32,
    pub len: u32,
}

/// A warning.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Note {
    pub code: Text,
    pub message: Text,
}

pub const RESOURCES: [Resource; 8] = [
    Resource::Host,
    Resource::Device,
    Resource::Pinned,
    Resource::Managed,
    Resource::Mapped,
    Resource::Handle,
    Resource::Fd,
    Resource::Thread,
];

/// How a value from [`KINDS`](crate::KINDS) or [`RESOURCES`] is written.
pub fn code_of<T: PartialEq>(list: &[T], value: T) -> u8 {
    list.iter().position(|listed| *listed == value).unwrap_or_default() as u8
}

/// An exported name through which a source's API was called.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Symbol {
    pub source: u32,
    pub name: Text,
}

/// A file that was loaded at some time.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Module {
    pub opened_as: Text,
    pub path: Text,
    pub build_id: Text,
    pub family: Text,
    pub flags: u32,
}

impl Module {
    pub const PROGRAM: u32 = 1;
    pub const LOADED_IN_CALL: u32 = 2;
    pub const STATIC_FAMILY: u32 = 4;
}

/// The whole process's use at one moment. `heap` is 0 where it is unknown.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Sample {
    pub calls: u64,
    pub rss: u64,
    pub heap: u64,
    pub fds: u64,
    pub threads: u64,
}

/// One thread's call counts. Threads count apart, so that they share no cache line.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Shard {
    /// GPU calls; library loads are counted in `calls` only.
    pub total: u64,
    /// The first counts the calls that did not move the clock; it is 0 in version 1.
    pub reserved: [u64; 15],
    /// The source of call number `n` is at `n % RECENT_CALLS`, counting from 0.
    pub recent: [u16; RECENT_CALLS],
    pub calls: [u64; MAX_SOURCES],
}

/// A code address that still means something once its module is gone.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct Address(u64);

impl Address {
    pub const NONE: Self = Self(0);
    const OFFSET_BITS: u32 = 48;

    /// Without a module, the offset is the address itself.
    pub fn new(module: Option<usize>, offset: u64) -> Self {
        let module = module.map_or(0, |index| index as u64 + 1);
        Self(module << Self::OFFSET_BITS | Self(offset).offset())
    }

    pub fn module(self) -> Option<usize> {
        ((self.0 >> Self::OFFSET_BITS) as usize).checked_sub(1)
    }

    pub fn offset(self) -> u64 {
        self.0 & ((1 << Self::OFFSET_BITS) - 1)
    }
}
