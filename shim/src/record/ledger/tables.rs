//! Finds records, and appends them so that the file reads at every moment.

use super::storage::Storage;
use crate::sys::{Lock, PerProcess, on_side_stack, status};
use gputrack_ledger::Text;
use gputrack_ledger::{Directory, Event, Header, MAX_EXTENTS, PLANS, Stored};
use gputrack_ledger::{SiteId, SiteInRegion};
use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

/// Where the records are. The header says so too, but a wild pointer can reach that.
#[derive(bytemuck::Zeroable)]
pub struct Tables {
    pub(super) header: AtomicPtr<Header>,
    pub(super) used: [AtomicUsize; PLANS.len()],
    pub(super) extents: [[AtomicPtr<u8>; MAX_EXTENTS]; PLANS.len()],
    /// Whoever appends, takes a snapshot, or changes the header or a mark, holds it.
    pub(super) storage: Lock<Storage>,
}

pub static TABLES: PerProcess<Tables> = PerProcess::new();

#[inline(always)]
pub fn exists() -> bool {
    !TABLES.header.load(Relaxed).is_null()
}

fn out_of_memory<T>() -> Option<T> {
    status::stop(Event::OutOfMemory);
    None
}

/// Makes empty tables in private memory, unless there are some.
pub(super) fn create() -> Option<()> {
    let mut storage = TABLES.storage.lock()?;
    if !exists() {
        let (header, length) = Header::empty();
        let (start, _) = storage.grow(length).or_else(out_of_memory)?;
        // SAFETY: the mapping is new, and starts with room for the header.
        unsafe { start.cast().write(header) };
        for (extents, table) in TABLES.extents.iter().zip(header.tables) {
            extents[0].store(start.as_ptr().wrapping_add(table.extents[0] as usize), Relaxed);
        }
        TABLES.header.store(start.as_ptr().cast(), Release);
        status::note_events_in(events()?);
    }
    Some(())
}

/// None until there is a header.
pub(super) fn events() -> Option<&'static AtomicU32> {
    let header = NonNull::new(TABLES.header.load(Acquire))?.as_ptr();
    // SAFETY: the header stays mapped, and this field is only ever used atomically.
    Some(unsafe { AtomicU32::from_ptr(&raw mut (*header).events) })
}

/// Runs `change` under the ledger's own lock, so never during a snapshot. None once recording has ended.
pub fn with_lock<T>(change: impl FnOnce() -> T) -> Option<T> {
    let _lock = TABLES.storage.lock().filter(|_| status::is_recording())?;
    Some(change())
}

/// # Safety
/// No record may be borrowed or changed meanwhile.
pub unsafe fn move_into(file: &File, path: PathBuf) -> io::Result<()> {
    let mut storage = TABLES.storage.lock().ok_or(io::ErrorKind::Deadlock)?;
    // SAFETY: the caller's promise, and the lock keeps records from being added.
    unsafe { storage.move_into(file.as_fd(), path) }?;
    // One that was noted during the move may have been lost.
    events().into_iter().for_each(status::note_events_in);
    Ok(())
}

pub fn set_description(json: &str) -> Option<()> {
    let (text, _appending) = (text(json), TABLES.storage.lock().filter(|_| exists())?);
    // SAFETY: the header is there, and the lock is held.
    unsafe { (*TABLES.header.load(Acquire)).description = text };
    Some(())
}

#[inline(always)]
pub fn used<R: Stored>() -> usize {
    TABLES.used[R::TABLE].load(Acquire)
}

#[inline(always)]
fn place<R: Stored>(index: usize) -> *mut R {
    let (extent, place) = R::PLAN.locate(index);
    TABLES.extents[R::TABLE][extent % MAX_EXTENTS].load(Relaxed).cast::<R>().wrapping_add(place)
}

/// Panics on an index that a damaged file has supplied.
#[inline(always)]
pub fn record<R: Stored>(index: usize) -> *mut R {
    assert!(index < used::<R>());
    place(index)
}

/// The site itself, for a number that may be that of its figures for some regions.
#[inline(always)]
pub fn site_of(id: SiteId) -> SiteId {
    // SAFETY: this field does not change once it is written.
    SiteInRegion::index_of(id).map_or(id, |index| unsafe { (*record::<SiteInRegion>(index)).site })
}

fn directory<R: Stored>() -> *mut Directory {
    let tables = TABLES.header.load(Acquire).wrapping_byte_add(offset_of!(Header, tables));
    tables.cast::<Directory>().wrapping_add(R::TABLE)
}

#[cold]
fn add_extent<R: Stored>(storage: &mut Storage, extent: usize) -> Option<()> {
    let grown = on_side_stack(|| storage.grow(R::PLAN.bytes_in(extent)))?;
    let (start, offset) = grown.or_else(out_of_memory)?;
    // SAFETY: the header is there, and the lock is held.
    unsafe {
        (*TABLES.header.load(Acquire)).growth_error = storage.growth_error;
        (*directory::<R>()).extents[extent] = offset;
    }
    TABLES.extents[R::TABLE][extent].store(start.as_ptr(), Relaxed);
    Some(())
}

/// Appends `count` records, if that leaves room for `spare` more, and gives the first one's index.
/// `fill` gets that index, and each zeroed record with its place among the new ones.
fn append<R: Stored>(
    count: usize,
    spare: usize,
    mut fill: impl FnMut(usize, usize, &mut R),
) -> Option<usize> {
    let mut storage = TABLES.storage.lock().filter(|_| exists())?;
    let first = used::<R>();
    if first + count + spare > R::PLAN.limit {
        // SAFETY: the header is there, and the lock is held.
        unsafe { (*directory::<R>()).refusals += 1 };
        return None;
    }
    for index in first..first + count {
        let extent = R::PLAN.locate(index).0;
        if TABLES.extents[R::TABLE][extent].load(Relaxed).is_null() {
            add_extent::<R>(&mut storage, extent)?;
        }
        // SAFETY: its extent is there, and nobody else knows of it yet.
        fill(first, index - first, unsafe { &mut *place(index) });
    }
    // SAFETY: the header is there. The store is atomic to keep it after the records'.
    unsafe { AtomicU32::from_ptr(&raw mut (*directory::<R>()).used) }
        .store((first + count) as u32, Release);
    TABLES.used[R::TABLE].store(first + count, Release);
    Some(first)
}

pub fn push<R: Stored>(records: &[R]) -> Option<usize> {
    append(records.len(), 0, |_, place, record| *record = records[place])
}

/// One record, filled in where it lies by a function that is told its index.
pub fn push_with<R: Stored>(spare: usize, mut fill: impl FnMut(usize, &mut R)) -> Option<usize> {
    append(1, spare, |index, _, record| fill(index, record))
}

/// Empty if there is no room.
pub fn text(text: &str) -> Text {
    let placed = push(text.as_bytes());
    placed.map(|offset| Text { offset: offset as u32, len: text.len() as u32 }).unwrap_or_default()
}
