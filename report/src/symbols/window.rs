//! The pages of a section that were read last.

use super::stream::{Compression, Extent};
use std::io::{self, Read};

const PAGE: usize = 16 << 10;
/// An uncompressed page is cheap to read again.
const UNCOMPRESSED_CAPACITY: usize = 256 << 10;
/// Ends the reading of a section that keeps sending its reader back to the start.
const MOST_BYTES_REPEATED: usize = 4 << 30;

pub struct Window {
    stored: Extent,
    compression: Option<Compression>,
    /// Of the contents, once decompressed.
    size: usize,
    /// A page has one place here: its number, modulo their count.
    slots: Vec<Slot>,
    decoder: Option<Box<dyn Read>>,
    /// The page that the decoder gives next.
    next: usize,
    repeated: usize,
}

#[derive(Clone, Default)]
struct Slot {
    page: Option<usize>,
    bytes: Vec<u8>,
}

impl Window {
    /// `capacity` is how many bytes to keep if the section is compressed, and a power of two.
    pub fn new(
        stored: Extent,
        compression: Option<Compression>,
        size: usize,
        capacity: usize,
    ) -> Self {
        let capacity = if compression.is_some() { capacity } else { UNCOMPRESSED_CAPACITY };
        let slots = vec![Slot::default(); capacity / PAGE];
        Self { stored, compression, size, slots, decoder: None, next: 0, repeated: 0 }
    }

    /// The bytes from an offset within the section to the end of their page.
    #[inline]
    pub fn bytes_at(&mut self, offset: usize) -> io::Result<&[u8]> {
        let page = offset / PAGE;
        let slot = self.slot_of(page);
        if self.slots[slot].page != Some(page) {
            self.load(page)?;
        }
        Ok(&self.slots[slot].bytes[offset % PAGE..])
    }

    #[inline]
    fn slot_of(&self, page: usize) -> usize {
        page & (self.slots.len() - 1)
    }

    #[cold]
    fn load(&mut self, page: usize) -> io::Result<()> {
        let Some(compression) = self.compression else {
            let mut rest = self.stored.clone();
            rest.range.start += (page * PAGE) as u64;
            return self.fill(page, &mut rest);
        };
        if page < self.next {
            self.repeated += self.next * PAGE;
            if self.repeated > MOST_BYTES_REPEATED {
                return Err(io::ErrorKind::QuotaExceeded.into());
            }
            (self.decoder, self.next) = (None, 0);
        }
        let mut decoder = match self.decoder.take() {
            Some(decoder) => decoder,
            None if self.next == 0 => compression.decoder(self.stored.clone()),
            // A decoder has failed at this page already.
            None => return Err(io::ErrorKind::InvalidData.into()),
        };
        while self.next <= page {
            self.fill(self.next, &mut decoder)?;
            self.next += 1;
        }
        self.decoder = Some(decoder);
        Ok(())
    }

    fn fill(&mut self, page: usize, input: &mut dyn Read) -> io::Result<()> {
        let slot = self.slot_of(page);
        let slot = &mut self.slots[slot];
        slot.page = None;
        slot.bytes.resize(PAGE.min(self.size - page * PAGE), 0);
        input.read_exact(&mut slot.bytes)?;
        slot.page = Some(page);
        Ok(())
    }
}
