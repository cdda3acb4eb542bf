//! Copies what arguments point to. A bad pointer is the library's to refuse, not ours to crash on.

use crate::sys::pages::{SMALL_PAGE, is_readable};
use gputrack_ledger::trace::Extent;

const WORD: usize = size_of::<u64>();
/// Anything longer is bulk data.
const MAX_ELEMENTS: usize = 256;
const MAX_TEXT: usize = 1 << 20;

pub fn follow(arguments: &[u64], at: usize, extent: Extent) -> Option<Vec<u8>> {
    let argument = |at: usize| arguments.get(at).map(|&word| word as usize);
    // The upper half of an int's register may hold anything.
    let number = |at| argument(at).map(|word| word as u32 as usize);
    let start = argument(at).filter(|&start| start != 0)?;
    match extent {
        Extent::Bytes(length) => bytes(start, length),
        Extent::Elements { count, bytes_each } => {
            bytes(start, number(count)?.min(MAX_ELEMENTS) * bytes_each)
        }
        Extent::Text => text(start),
        Extent::Texts { count, lengths } => texts(start, number(count)?, argument(lengths)?),
        Extent::Properties => {
            let is_end = |pair: &usize| word(start + pair * 2 * WORD).is_none_or(|key| key == 0);
            bytes(start, (0..MAX_ELEMENTS).find(is_end)? * 2 * WORD)
        }
    }
}

pub fn bytes(start: usize, length: usize) -> Option<Vec<u8>> {
    let mut pages = (start & !(SMALL_PAGE - 1)..start.checked_add(length)?).step_by(SMALL_PAGE);
    (start != 0 && pages.all(is_readable)).then(|| {
        // SAFETY: every page of it is readable, and the call that was given it has not returned.
        unsafe { std::slice::from_raw_parts(start as *const u8, length) }.to_vec()
    })
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(WORD).map(bytemuck::pod_read_unaligned)
}

fn word(address: usize) -> Option<usize> {
    words(&bytes(address, WORD)?).next().map(|word| word as usize)
}

fn text(start: usize) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    for address in start..start.checked_add(MAX_TEXT)? {
        if (address == start || address.is_multiple_of(SMALL_PAGE)) && !is_readable(address) {
            return None;
        }
        // SAFETY: its page is readable. One byte at a time never goes past the string's end.
        match unsafe { (address as *const u8).read_volatile() } {
            0 => return Some(text),
            byte => text.push(byte),
        }
    }
    None
}

/// A string whose length is missing or 0 ends at its NUL.
fn texts(strings: usize, count: usize, lengths: usize) -> Option<Vec<u8>> {
    let mut joined = Vec::new();
    for offset in (0..count).map(|index| index * WORD) {
        let start = word(strings + offset)?;
        joined.extend(match if lengths == 0 { 0 } else { word(lengths + offset)? } {
            0 => text(start)?,
            length @ ..MAX_TEXT => bytes(start, length)?,
            _ => return None,
        });
        if joined.len() > MAX_TEXT {
            return None;
        }
    }
    Some(joined)
}
