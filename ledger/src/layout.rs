//! Where the records are in a ledger's file.
//!
//! A table is a series of extents, each twice as long as the one before. The file starts with the
//! header and every table's first extent; later ones are appended as they are needed. A record is
//! written before its table's `used` counts it, and an extent before that, so the file reads
//! whenever the writer is killed.

use super::history::History;
use super::holder::Holder;
use super::live_set::{Failure, LiveSet, Reservation};
use super::marks::ClockMarks;
use super::python_line::PythonLine;
use super::records::{Address, MAGIC, MAX_SOURCES, Module, Note, Sample, Shard, Symbol, Text};
use super::regions::{MAX_REGION_NAMES, RegionName, SiteInRegion};
use super::site::Site;
use super::source::Source;
use super::standby::{Standby, Stretch};
use super::timeline::{Point, PoolLevel};
use bytemuck::{Pod, Zeroable};

pub const VERSION: u32 = 3;
pub const MAX_EXTENTS: usize = 24;
pub const MAX_SHARDS: usize = 64;
pub const MAX_FAILURES: usize = 16;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Header {
    pub magic: [u8; 8],
    pub version: u32,
    pub table_count: u32,
    /// A `Description` as JSON.
    pub description: Text,
    /// A bit for each `Event` that has happened.
    pub events: u32,
    /// The errno with which the file failed to grow. Later extents are in the writer's memory only.
    pub growth_error: i32,
    /// Those beyond `table_count` are room for later tables. Version 2 ends after 16.
    pub tables: [Directory; 40],
}

/// One table's entry in the header.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Directory {
    pub tag: [u8; 4],
    pub record_size: u32,
    /// How many records the first extent holds.
    pub first: u32,
    pub used: u32,
    /// How often the table was too full to take a record.
    pub refusals: u64,
    /// Where each extent starts in the file; 0 where it is not there.
    pub extents: [u64; MAX_EXTENTS],
}

/// What this release makes of a table.
#[derive(Clone, Copy)]
pub struct Plan {
    pub tag: [u8; 4],
    pub record_size: usize,
    pub first: usize,
    pub limit: usize,
}

/// A kind of record that has a table.
pub trait Stored: Pod {
    /// The table's place in [`PLANS`], and in a header of this release.
    const TABLE: usize;
    const PLAN: Plan = PLANS[Self::TABLE];
}

macro_rules! tables {
    ($($index:literal $tag:literal $record:ty, $first:expr, $limit:expr;)*) => {
        $(impl Stored for $record {
            const TABLE: usize = $index;
        })*
        pub const PLANS: &[Plan] = &[$(
            Plan { tag: *$tag, record_size: size_of::<$record>(), first: $first, limit: $limit }
        ),*];
    };
}

// The limits bound what a program that never stops making call paths can cost: under 2 GB.
tables! {
    0 b"TEXT" u8, 32 << 10, 16 << 20;
    1 b"NOTE" Note, 64, 1024;
    2 b"ROWS" Source, 128, MAX_SOURCES;
    3 b"SYMS" Symbol, 128, 1 << 15;
    4 b"MODS" Module, 128, 8192;
    5 b"TOTL" Sample, 128, 4096;
    6 b"CALL" Shard, 2, MAX_SHARDS;
    7 b"SITE" Site, 256, 1_000_000;
    8 b"HIST" History, 16, 200_000;
    9 b"FRAM" Address, 2048, 16_000_000;
    10 b"PYLN" PythonLine, 128, 1_000_000;
    11 b"TIME" Point, 32, 8192;
    12 b"POOL" PoolLevel, 64, 1 << 19;
    13 b"MARK" ClockMarks, 1, 1;
    14 b"REGN" RegionName, 1, MAX_REGION_NAMES;
    15 b"SREG" SiteInRegion, 16, 100_000;
    16 b"HOLD" Holder, 16, 1_000_000;
    17 b"PEAK" LiveSet, 1, 128;
    18 b"FAIL" Failure, 1, MAX_FAILURES;
    19 b"STBY" Standby, 1, 1;
    20 b"WAKE" Stretch, 4, 1 << 20;
    21 b"RSRV" Reservation, 4, MAX_SOURCES;
}

impl Plan {
    /// The extent that holds a record, and its place there.
    #[inline(always)]
    pub const fn locate(&self, index: usize) -> (usize, usize) {
        let extent = (index / self.first + 1).ilog2() as usize;
        (extent, index + self.first - (self.first << extent))
    }

    pub const fn bytes_in(&self, extent: usize) -> usize {
        (self.first << extent) * self.record_size
    }
}

/// Keeps threads that write to different tables off each other's cache lines.
const ALIGNMENT: usize = 128;

impl Header {
    /// The header of an empty ledger, and that ledger's length.
    pub fn empty() -> (Self, usize) {
        let table_count = PLANS.len() as u32;
        let mut header = Self { magic: MAGIC, version: VERSION, table_count, ..Self::zeroed() };
        let mut length = size_of::<Self>();
        for (table, plan) in header.tables.iter_mut().zip(PLANS) {
            (table.tag, table.record_size) = (plan.tag, plan.record_size as u32);
            length = length.next_multiple_of(ALIGNMENT);
            (table.first, table.extents[0]) = (plan.first as u32, length as u64);
            length += plan.bytes_in(0);
        }
        (header, length)
    }

    pub fn has_table(&self, tag: [u8; 4]) -> bool {
        self.tables.iter().take(self.table_count as usize).any(|table| table.tag == tag)
    }

    pub fn directory<R: Stored>(&self) -> Option<&Directory> {
        self.tables.iter().take(self.table_count as usize).find(|table| table.tag == R::PLAN.tag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_fill_the_extents_in_order_and_the_last_has_one() {
        let plan = Plan { tag: *b"TEST", record_size: 8, first: 2, limit: 0 };
        let places: Vec<_> = (0..7).map(|index| plan.locate(index)).collect();
        assert_eq!(places, [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (1, 3), (2, 0)]);
        assert!(PLANS.iter().all(|plan| plan.locate(plan.limit).0 < MAX_EXTENTS));
    }
}
