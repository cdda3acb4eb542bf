//! Reads a ledger of any version, which may be torn, damaged or still changing.

use super::error::Error;
use super::layout::{Header, VERSION};
use super::records::MAGIC;
use super::snapshot::Snapshot;
use super::{v1, v2};
use bytemuck::Zeroable;
use rustix::fs::{FlockOperation, flock};
use std::borrow::Cow;
use std::fs::File;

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
    let version = version(bytes)?;
    if version <= 1 {
        return Ok(v1::migrate::upgrade(v1::read::Sections::parse(bytes)?));
    }
    let length = if version == 2 { v2::HEADER_SIZE } else { size_of::<Header>() };
    let mut header = Header::zeroed();
    bytemuck::bytes_of_mut(&mut header)[..length]
        .copy_from_slice(bytes.get(..length).ok_or(Error::Truncated)?);
    let mut ledger =
        Snapshot::from_extents(&header, &|table, extent, length| match table.extents[extent] {
            0 => Ok(None),
            start => {
                let extent = bytes.get(start as usize..).and_then(|rest| rest.get(..length));
                Ok(Some(Cow::Borrowed(extent.ok_or(Error::Truncated)?)))
            }
        })?;
    if version == 2 {
        v2::upgrade(&mut ledger);
    }
    Ok(ledger)
}
