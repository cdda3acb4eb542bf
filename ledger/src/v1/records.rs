//! The records that only version 1 has.

use super::counters::Counters;
use crate::records::{Address, Text};
use bytemuck::{Pod, Zeroable};

/// One place that allocates under one source, or the total of a source's places for one resource.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Site {
    pub source: u16,
    /// An index in `RESOURCES`.
    pub resource: u8,
    pub flags: u8,
    /// The index of the total that it counts towards; a total names itself.
    pub total: u16,
    /// The index of its history, plus 1.
    pub history: u16,
    pub handle_type: Text,
    /// Of its first block: the allocator's caller, that one's caller, and the API's caller.
    pub frames: [Address; 3],
    /// How many of its blocks the scan at exit found no pointer to, and how many some.
    pub lost: u32,
    pub referenced: u32,
    pub counters: Counters,
}

/// The call path of one block.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct StackRecord {
    /// Where its frames start in their section.
    pub first: u32,
    pub site: u16,
    /// Frames below the API call come first.
    pub inner: u8,
    pub outer: u8,
    pub flags: u32,
}
