//! What a process in standby writes: how its totals rise, and the stretches that it has recorded.
//!
//! Between stretches no call is counted, so the process's clock stands still. What is allocated then
//! goes to one site for each source, which has a level and nothing more.

use super::layout::Header;
use super::moment::Tick;
use super::records::RESOURCES;
use super::site::Site;
use bytemuck::{Pod, Zeroable};
use gputrack_apis::Resource;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The sums that are watched in standby.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Total {
    Host,
    Device,
    /// The blocks that pools have handed out on devices.
    Pools,
    /// Handles, descriptors and threads.
    Objects,
}

pub type ByTotal<T> = [T; Total::ALL.len()];

/// A total keeps rising once its lowest level has set this many records.
pub const RECORDS_TO_WAKE: u64 = 6;

impl Total {
    pub const ALL: [Self; 4] = [Self::Host, Self::Device, Self::Pools, Self::Objects];

    pub fn of(resource: Resource, is_pool: bool) -> Self {
        match resource {
            Resource::Device if is_pool => Self::Pools,
            Resource::Device => Self::Device,
            _ if resource.is_bytes() => Self::Host,
            _ => Self::Objects,
        }
    }

    pub fn of_site(site: &Site) -> Option<Self> {
        Some(Self::of(*RESOURCES.get(usize::from(site.resource))?, site.is_between_calls()))
    }

    /// The least rise that makes a record. For the host it is a dozen of the heap's samples.
    pub fn least_rise(self) -> u64 {
        if self == Self::Objects { 64 } else { 3 << 20 }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Standby {
    /// [`wake`] sets it, and the process clears it.
    pub is_called: u64,
    /// When the totals were last read, in nanoseconds since the program started.
    pub time: u64,
    pub rises: ByTotal<Rise>,
}

/// How a total's lowest level is rising. It is all zero once its next record is overdue.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Rise {
    /// From its last record but one to its last.
    pub per_hour: u64,
    /// How many it has set in a row, and when the first was, in nanoseconds since the program started.
    pub records: u64,
    pub since: u64,
}

/// A time in which the process was recorded in full. The first begins with its first GPU call.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Stretch {
    /// In nanoseconds since the program started. The end is 0 until there is one.
    pub began: u64,
    pub ended: u64,
    pub first_tick: Tick,
    /// How much was freed in each hour of the stretch's second half, at sites that had stopped
    /// allocating. Those of standby are among them.
    pub freed_per_hour: ByTotal<u64>,
    /// How many readings of the totals that goes by.
    pub readings: u64,
}

/// Asks the writer of this ledger to record in full for a while. It notices within a second of work.
/// One that never stands by is left alone.
pub fn wake(path: &Path) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let mut header = Header::zeroed();
    file.read_exact_at(bytemuck::bytes_of_mut(&mut header), 0)?;
    if !crate::is_ledger(&header.magic) {
        return Err(io::Error::new(io::ErrorKind::InvalidData, crate::Error::NotALedger));
    }
    let table = header.directory::<Standby>().filter(|it| header.version >= 3 && it.used > 0);
    table.map_or(Ok(()), |table| file.write_all_at(&1u64.to_le_bytes(), table.extents[0]))
}
