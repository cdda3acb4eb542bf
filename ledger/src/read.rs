//! Reads a ledger of any version, which may be torn, damaged or still changing.

use super::error::Error;
use super::layout::{Header, VERSION};
use super::records::MAGIC;
use super::snapshot::Snapshot;
use super::{v1, v2};
use bytemuck::Zeroable;
use rustix::fs::{FlockOperation, flock};
use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::FileExt;

/// No release will write a ledger larger than this.
const MAX_SIZE: u64 = 4 << 30;

/// The writer's lock lasts as long as its mapping, so it ends with the process or an exec.
pub fn has_writer(ledger: &File) -> bool {
    // The file is empty until its writer has the lock, which this test could keep from it.
    ledger.metadata().is_ok_and(|file| file.len() > 0)
        && flock(ledger, FlockOperation::NonBlockingLockShared)
            == Err(rustix::io::Errno::WOULDBLOCK)
}

pub fn is_ledger(first_bytes: &[u8]) -> bool {
    first_bytes.starts_with(&MAGIC)
}

fn version(bytes: &[u8]) -> Result<u32, Error> {
    let rest = bytes.strip_prefix(&MAGIC).ok_or(Error::NotALedger)?;
    match u32::from_le_bytes(*rest.first_chunk().ok_or(Error::Truncated)?) {
        version @ ..=VERSION => Ok(version),
        newer => Err(Error::Newer(newer)),
    }
}

pub fn parse(bytes: &[u8]) -> Result<Snapshot<'_>, Error> {
    if version(bytes)? <= 1 {
        return Ok(v1::migrate::upgrade(v1::read::Sections::parse(bytes)?));
    }
    with_tables(bytes, &|start, length| {
        let extent = bytes.get(start as usize..).and_then(|rest| rest.get(..length));
        extent.map(Cow::Borrowed).ok_or(Error::Truncated)
    })
}

/// Reads only the records that are in use, which are often less than half of the file. The snapshot
/// may borrow from `buffer`.
pub fn read<'a>(file: &File, buffer: &'a mut Vec<u8>) -> Result<Snapshot<'a>, Error> {
    file.take(size_of::<Header>() as u64).read_to_end(buffer).map_err(Error::Io)?;
    if version(buffer)? <= 1 {
        file.take(MAX_SIZE).read_to_end(buffer).map_err(Error::Io)?;
        return parse(buffer);
    }
    // A damaged header must not have more read than the file holds.
    let left = Cell::new(file.metadata().map_err(Error::Io)?.len().min(MAX_SIZE));
    with_tables(buffer, &|start, length| {
        left.set(left.get().checked_sub(length as u64).ok_or(Error::Truncated)?);
        let mut extent = vec![0; length];
        file.read_exact_at(&mut extent, start).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::InvalidInput => Error::Truncated,
            _ => Error::Io(error),
        })?;
        Ok(extent.into())
    })
}

/// `head` is the start of a ledger of version 2 or later, and `at` gives so many bytes from an offset.
fn with_tables<'a>(
    head: &[u8],
    at: &dyn Fn(u64, usize) -> Result<Cow<'a, [u8]>, Error>,
) -> Result<Snapshot<'a>, Error> {
    let version = version(head)?;
    let length = if version == 2 { v2::HEADER_SIZE } else { size_of::<Header>() };
    let mut header = Header::zeroed();
    bytemuck::bytes_of_mut(&mut header)[..length]
        .copy_from_slice(head.get(..length).ok_or(Error::Truncated)?);
    let mut ledger =
        Snapshot::from_extents(&header, &|table, extent, length| match table.extents[extent] {
            0 => Ok(None),
            start => at(start, length).map(Some),
        })?;
    if version == 2 {
        v2::upgrade(&mut ledger);
    }
    Ok(ledger)
}
