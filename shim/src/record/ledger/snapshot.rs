//! Reads the ledger from inside the process, whether or not it is in the file.

use super::calls;
use super::tables::{self, TABLES};
use gputrack_ledger::{Error, Header, PLANS, RegionName, Shard, Snapshot, Stored};
use std::borrow::Cow;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// # Safety
/// The ledger must exist, recording must have ended, and no site may be changed while the snapshot
/// is in use.
pub unsafe fn snapshot<'a>() -> Result<Snapshot<'a>, Error> {
    // SAFETY: the caller's promise.
    unsafe { read(Cow::Borrowed) }
}

/// A snapshot that does not change. Its counts of calls are those of some moment during the copy.
///
/// # Safety
/// The ledger must exist, and no site may be changed meanwhile.
pub unsafe fn copy() -> Result<Snapshot<'static>, Error> {
    // SAFETY: the caller's promise.
    unsafe { read(|extent| extent.to_vec().into()) }
}

/// Threads count calls and regions without a lock, so those two tables are always copied, by atomic
/// loads. `keep` gets the extents of the others.
///
/// # Safety
/// The ledger must exist, and no site or mark may be changed while `keep` lets the records be used.
unsafe fn read<'a>(keep: fn(&'a [u8]) -> Cow<'a, [u8]>) -> Result<Snapshot<'a>, Error> {
    let _lock = TABLES.storage.lock();
    let stored = TABLES.header.load(Acquire);
    // SAFETY: these fields change only under that lock.
    let (description, directories) = unsafe { ((*stored).description, &(*stored).tables) };
    let events = tables::events().map_or(0, |events| events.load(Relaxed));
    let mut header = Header { description, events, ..Header::empty().0 };
    for ((table, used), stored) in header.tables.iter_mut().zip(&TABLES.used).zip(directories) {
        (table.used, table.refusals) = (used.load(Acquire) as u32, stored.refusals);
    }
    Snapshot::from_extents(&header, &|table, extent, length| {
        let index = PLANS.iter().position(|plan| plan.tag == table.tag);
        Ok(index.map(|index| {
            let start = TABLES.extents[index][extent].load(Acquire);
            // SAFETY: the length is that of the extent's used records, and the lock is held.
            unsafe {
                match index {
                    Shard::TABLE => load_all(start, length, calls::load_shard),
                    RegionName::TABLE => load_all(start, length, load_region_name),
                    _ => keep(std::slice::from_raw_parts(start, length)),
                }
            }
        }))
    })
}

/// # Safety
/// The bytes must be records that `load` may be called on.
unsafe fn load_all<'a, R: Stored>(
    start: *mut u8,
    length: usize,
    load: unsafe fn(*mut R) -> R,
) -> Cow<'a, [u8]> {
    let mut bytes = Vec::with_capacity(length);
    for offset in (0..length).step_by(size_of::<R>()) {
        // SAFETY: the caller's promise.
        bytes.extend(bytemuck::bytes_of(&unsafe { load(start.add(offset).cast()) }));
    }
    bytes.into()
}

/// # Safety
/// It must be one of the ledger's, whose lock must be held.
unsafe fn load_region_name(name: *mut RegionName) -> RegionName {
    // SAFETY: the count is only ever used atomically, and the rest changes only under that lock.
    unsafe {
        RegionName { count: AtomicU64::from_ptr(&raw mut (*name).count).load(Relaxed), ..*name }
    }
}
