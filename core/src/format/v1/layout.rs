//! Version 1's header, and where it puts each section.

use super::records::{Site, StackRecord};
use super::tally::History;
use crate::format::records::{self, Address, MAGIC, Module, Note, Row, Sample, Stripe, Symbol};
use bytemuck::{Pod, Zeroable};

pub const VERSION: u32 = 1;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Header {
    pub magic: [u8; 8],
    pub version: u32,
    pub section_count: u32,
    /// A [`records::Description`] as JSON.
    pub description: records::Text,
    pub sections: [Section; 32],
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Section {
    pub tag: [u8; 4],
    pub record_size: u32,
    pub offset: u32,
    pub capacity: u32,
    pub used: u32,
    pub reserved: u32,
}

/// A kind of record that has a section.
pub trait Record: Pod {
    /// The section's place in [`SECTIONS`].
    const SECTION: usize;
}

macro_rules! sections {
    ($($index:literal $tag:literal $record:ty, $capacity:expr;)*) => {
        $(impl Record for $record {
            const SECTION: usize = $index;
        })*
        const PLAN: &[(&[u8; 4], usize, usize)] = &[$(($tag, size_of::<$record>(), $capacity)),*];
    };
}

sections! {
    0 b"TEXT" u8, 512 * 1024;
    1 b"NOTE" Note, 64;
    2 b"ROWS" Row, records::MAX_ROWS;
    3 b"SYMS" Symbol, 4096;
    4 b"MODS" Module, 2048;
    5 b"TOTL" Sample, 256;
    6 b"CALL" Stripe, 64;
    7 b"SITE" Site, 51_200;
    8 b"HIST" History, 1920;
    9 b"STAK" StackRecord, 16_384;
    10 b"FRAM" Address, 200_000;
}

const PAGE: usize = 4096;

/// Where the shim of version 1 put each section.
pub const SECTIONS: [Section; PLAN.len()] = {
    let mut sections = [const { unused_section() }; PLAN.len()];
    let (mut index, mut offset) = (0, PAGE);
    while index < PLAN.len() {
        let (tag, record_size, capacity) = PLAN[index];
        sections[index].tag = *tag;
        sections[index].record_size = record_size as u32;
        sections[index].offset = offset as u32;
        sections[index].capacity = capacity as u32;
        offset += (record_size * capacity).next_multiple_of(PAGE);
        index += 1;
    }
    sections
};

const fn unused_section() -> Section {
    Section { tag: [0; 4], record_size: 0, offset: 0, capacity: 0, used: 0, reserved: 0 }
}

/// The size of a ledger of version 1, however long the run.
pub const SIZE: usize = {
    let last = SECTIONS[SECTIONS.len() - 1];
    ((last.offset + last.record_size * last.capacity) as usize).next_multiple_of(64 * 1024)
};
const _: () = assert!(SIZE < 16_000_000 && size_of::<Header>() <= PAGE);

impl Header {
    /// The header of an empty ledger.
    pub fn empty() -> Self {
        let mut header = Self::zeroed();
        header.magic = MAGIC;
        header.version = VERSION;
        header.section_count = SECTIONS.len() as u32;
        header.sections[..SECTIONS.len()].copy_from_slice(&SECTIONS);
        header
    }
}
