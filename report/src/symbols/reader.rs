//! Lets gimli parse a section that is not in memory.

use super::window::Window;
use gimli::{Error, LittleEndian, Reader as _, ReaderOffsetId, Result};
use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

/// Only strings are copied out, and a longer one is damage.
const LONGEST_COPY: usize = 64 << 10;

/// A range of a section. Nothing is read until its bytes are asked for.
#[derive(Clone, Default)]
pub struct Reader {
    window: Option<Rc<RefCell<Window>>>,
    start: usize,
    end: usize,
}

impl Reader {
    pub fn new(window: Window, size: usize) -> Self {
        Self { window: Some(Rc::new(RefCell::new(window))), start: 0, end: size }
    }

    /// The null-terminated string at an offset.
    pub fn string_at(&self, offset: usize) -> Result<Vec<u8>> {
        let mut rest = self.clone();
        rest.skip(offset)?;
        rest.truncate(rest.len().min(LONGEST_COPY))?;
        Ok(rest.read_null_terminated_slice()?.to_slice()?.into_owned())
    }

    #[inline]
    fn require(&self, length: usize) -> Result<()> {
        if length <= self.len() { Ok(()) } else { Err(Error::UnexpectedEof(self.offset_id())) }
    }

    /// Shows one or more bytes, from this far into the range.
    #[inline]
    fn peek<T>(&self, skipped: usize, look: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.require(skipped + 1)?;
        let mut window = self.window.as_ref().ok_or(Error::Io)?.borrow_mut();
        let bytes = window.bytes_at(self.start + skipped).map_err(|_| Error::Io)?;
        Ok(look(&bytes[..bytes.len().min(self.len() - skipped)]))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (self.start..self.end).fmt(formatter)
    }
}

impl gimli::Reader for Reader {
    type Endian = LittleEndian;
    type Offset = usize;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    #[inline]
    fn len(&self) -> usize {
        self.end - self.start
    }

    fn empty(&mut self) {
        self.start = self.end;
    }

    fn truncate(&mut self, length: usize) -> Result<()> {
        self.require(length).map(|()| self.end = self.start + length)
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.start - base.start
    }

    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.start as u64)
    }

    fn lookup_offset_id(&self, id: ReaderOffsetId) -> Option<usize> {
        (id.0 as usize).checked_sub(self.start).filter(|&offset| offset <= self.len())
    }

    fn find(&self, wanted: u8) -> Result<usize> {
        let search = |bytes: &[u8]| bytes.iter().position(|&b| b == wanted).ok_or(bytes.len());
        let mut skipped = 0;
        loop {
            match self.peek(skipped, search)? {
                Ok(position) => return Ok(skipped + position),
                Err(searched) => skipped += searched,
            }
        }
    }

    #[inline]
    fn skip(&mut self, length: usize) -> Result<()> {
        self.require(length).map(|()| self.start += length)
    }

    fn split(&mut self, length: usize) -> Result<Self> {
        let mut front = self.clone();
        front.truncate(length)?;
        self.start = front.end;
        Ok(front)
    }

    fn to_slice(&self) -> Result<Cow<'_, [u8]>> {
        let mut bytes = vec![0; self.len().min(LONGEST_COPY)];
        self.clone().read_slice(&mut bytes)?;
        Ok(bytes.into())
    }

    fn to_string(&self) -> Result<Cow<'_, str>> {
        String::from_utf8(self.to_slice()?.into_owned()).map(Cow::from).map_err(|_| Error::BadUtf8)
    }

    fn to_string_lossy(&self) -> Result<Cow<'_, str>> {
        Ok(String::from_utf8_lossy(&self.to_slice()?).into_owned().into())
    }

    #[inline]
    fn read_u8(&mut self) -> Result<u8> {
        self.peek(0, |bytes| bytes[0]).inspect(|_| self.start += 1)
    }

    fn read_slice(&mut self, buffer: &mut [u8]) -> Result<()> {
        let mut filled = 0;
        while filled < buffer.len() {
            filled += self.peek(filled, |bytes| {
                let count = bytes.len().min(buffer.len() - filled);
                buffer[filled..][..count].copy_from_slice(&bytes[..count]);
                count
            })?;
        }
        self.skip(filled)
    }
}
