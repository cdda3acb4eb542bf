//! Reads a ledger that may be torn, damaged or still changing.

use super::records::{
    Address, Description, Module, Note, Row, Sample, Site, StackRecord, Stripe, Symbol, Text,
};
use super::tally::History;
use super::{Header, MAGIC, Record, SECTIONS, VERSION};
use crate::report::{Ended, Report};
use rustix::fs::{FlockOperation, flock};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::{fmt, marker::PhantomData};

/// No release will write a ledger larger than this.
const MAX_SIZE: u64 = 64 << 20;

#[derive(Debug)]
pub enum Error {
    Io(io::Error),
    NotALedger,
    Newer(u32),
    Truncated,
    Damaged(&'static str),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::NotALedger => f.write_str("not a gputrack ledger"),
            Self::Newer(version) => write!(
                f,
                "ledger version {version} is newer than this gputrack reads ({VERSION}); upgrade gputrack"
            ),
            Self::Truncated => f.write_str("the ledger is truncated"),
            Self::Damaged(what) => write!(f, "the ledger is damaged: {what}"),
        }
    }
}

impl std::error::Error for Error {}

pub fn is_ledger(first_bytes: &[u8]) -> bool {
    first_bytes.starts_with(&MAGIC)
}

/// The writer's lock lasts as long as its mapping, so it ends with the process or an exec.
pub fn has_writer(ledger: &File) -> bool {
    flock(ledger, FlockOperation::NonBlockingLockShared) == Err(rustix::io::Errno::WOULDBLOCK)
}

/// The report of a ledger file, with the verdicts as they stand.
pub fn read_report(path: &Path) -> Result<Report, Error> {
    let file = File::open(path).map_err(Error::Io)?;
    let ended = if has_writer(&file) { Ended::Running } else { Ended::Abnormal };
    let mut bytes = Vec::new();
    file.take(MAX_SIZE).read_to_end(&mut bytes).map_err(Error::Io)?;
    Ok(crate::assemble::report(&Ledger::parse(&bytes)?, ended))
}

/// The used records of one section.
pub struct Records<'a, R> {
    bytes: &'a [u8],
    stride: usize,
    record: PhantomData<R>,
}

impl<'a, R: Record> Records<'a, R> {
    fn find(header: &Header, ledger: &'a [u8]) -> Result<Self, Error> {
        let mut sections = header.sections.iter().take(header.section_count as usize);
        let section = sections
            .find(|section| section.tag == SECTIONS[R::SECTION].tag)
            .ok_or(Error::Damaged("a section is missing"))?;
        let stride = section.record_size as usize;
        if stride < size_of::<R>() {
            return Err(Error::Damaged("a section's records are too short"));
        }
        let whole = ledger
            .get(section.offset as usize..)
            .and_then(|rest| rest.get(..stride * section.capacity as usize))
            .ok_or(Error::Truncated)?;
        let bytes = &whole[..stride * section.used.min(section.capacity) as usize];
        Ok(Self { bytes, stride, record: PhantomData })
    }

    pub fn get(&self, index: usize) -> Option<R> {
        let start = index.checked_mul(self.stride)?;
        self.bytes.get(start..)?.get(..size_of::<R>()).map(bytemuck::pod_read_unaligned)
    }

    pub fn iter(&self) -> impl Iterator<Item = R> {
        (0..).map_while(|index| self.get(index))
    }
}

pub struct Ledger<'a> {
    pub description: Description,
    text: &'a [u8],
    pub notes: Records<'a, Note>,
    pub rows: Records<'a, Row>,
    pub symbols: Records<'a, Symbol>,
    pub modules: Records<'a, Module>,
    pub samples: Records<'a, Sample>,
    pub stripes: Records<'a, Stripe>,
    pub sites: Records<'a, Site>,
    pub histories: Records<'a, History>,
    pub stacks: Records<'a, StackRecord>,
    pub frames: Records<'a, Address>,
}

impl<'a> Ledger<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if !is_ledger(bytes) {
            return Err(Error::NotALedger);
        }
        let header: Header =
            bytemuck::pod_read_unaligned(bytes.get(..size_of::<Header>()).ok_or(Error::Truncated)?);
        if header.version > VERSION {
            return Err(Error::Newer(header.version));
        }
        let text = Records::<u8>::find(&header, bytes)?.bytes;
        Ok(Self {
            description: serde_json::from_slice(slice(text, header.description))
                .map_err(|_| Error::Damaged("the process's description is unreadable"))?,
            text,
            notes: Records::find(&header, bytes)?,
            rows: Records::find(&header, bytes)?,
            symbols: Records::find(&header, bytes)?,
            modules: Records::find(&header, bytes)?,
            samples: Records::find(&header, bytes)?,
            stripes: Records::find(&header, bytes)?,
            sites: Records::find(&header, bytes)?,
            histories: Records::find(&header, bytes)?,
            stacks: Records::find(&header, bytes)?,
            frames: Records::find(&header, bytes)?,
        })
    }

    /// A name, path or message; none is longer than a path can be.
    pub fn text(&self, text: Text) -> String {
        let text = Text { len: text.len.min(4096), ..text };
        String::from_utf8_lossy(slice(self.text, text)).into_owned()
    }

    /// The same, where empty means absent.
    pub fn optional_text(&self, text: Text) -> Option<String> {
        Some(self.text(text)).filter(|text| !text.is_empty())
    }

    pub fn history_of(&self, site: &Site) -> Option<History> {
        self.histories.get(usize::from(site.history).checked_sub(1)?)
    }
}

fn slice(all: &[u8], text: Text) -> &[u8] {
    let rest = all.get(text.offset as usize..);
    rest.and_then(|rest| rest.get(..text.len as usize)).unwrap_or_default()
}
