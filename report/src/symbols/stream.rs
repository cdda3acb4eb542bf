//! A section's contents, from front to back.

use flate2::read::ZlibDecoder;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

/// The decoder holds twice this. It is enough for every level but the "ultra" ones.
const LARGEST_ZSTD_WINDOW: u64 = 8 << 20;

/// Part of a file.
#[derive(Clone)]
pub struct Extent {
    pub file: Rc<File>,
    pub range: Range<u64>,
}

impl Read for Extent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.range.end.saturating_sub(self.range.start) as usize);
        let count = self.file.read_at(&mut buffer[..length], self.range.start)?;
        self.range.start += count as u64;
        Ok(count)
    }
}

#[derive(Clone, Copy)]
pub enum Compression {
    Zlib,
    Zstd,
}

impl Compression {
    pub fn decoder(self, input: Extent) -> Box<dyn Read> {
        match self {
            Self::Zlib => Box::new(ZlibDecoder::new(input)),
            Self::Zstd => {
                let mut frame = FrameDecoder::new();
                frame.set_max_window_size(LARGEST_ZSTD_WINDOW);
                Box::new(ZstdFrames { input: BufReader::new(input), frame })
            }
        }
    }
}

/// Linkers that compress in parallel write many frames, and ruzstd's own reader stops after one.
struct ZstdFrames {
    input: BufReader<Extent>,
    frame: FrameDecoder,
}

impl Read for ZstdFrames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if self.frame.is_finished() {
                self.frame.reset(&mut self.input).map_err(io::Error::other)?;
            }
            let one_block = BlockDecodingStrategy::UptoBlocks(1);
            self.frame.decode_blocks(&mut self.input, one_block).map_err(io::Error::other)?;
        }
        self.frame.read(buffer)
    }
}
