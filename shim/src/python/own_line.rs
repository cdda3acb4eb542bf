//! Tells the user's Python lines apart, for the price of a walk over frames and no decoding.

use super::frames::{Frame, chain};
use super::interpreter::{is_loaded, with_innermost_frame};
use super::objects::Objects;
use crate::sys::on_side_stack;
use crate::sys::pages::Reader;
use gputrack_ledger::Origin;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A cell has a value in its low bits, and above them those bits of its key that didn't choose it.
struct Cache([AtomicU64; CELLS]);

const CELLS: usize = 16_384;
const VALUE: u64 = (1 << 36) - 1;

/// The [`Origin`] of each frame seen, or [`NO_LINE`].
static ORIGINS: Cache = Cache::new();
static LINES: Cache = Cache::new();

const NO_LINE: u64 = VALUE;

fn hash(value: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

impl Cache {
    const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; CELLS])
    }

    /// `compute` runs on the side stack.
    #[inline(always)]
    fn get_or(&self, key: impl Hash, compute: impl FnOnce() -> u64) -> Option<u64> {
        let key = hash(key);
        // The top bit tells a cell that is in use.
        let (cell, tag) = (&self.0[key as usize % CELLS], (key | 1 << 63) & !VALUE);
        let mut known = cell.load(Relaxed);
        if known & !VALUE != tag {
            known = tag | on_side_stack(compute)? & VALUE;
            cell.store(known, Relaxed);
        }
        Some(known & VALUE)
    }
}

/// A hash of the file, function and number of the line that a report would name for this thread:
/// the user's innermost own. 0 outside Python. `from` is the code that called the shim.
///
/// Code that is compiled again keeps its hash, so a loop around `exec` makes no new ones.
#[inline(always)]
pub fn own_line(from: usize, memory: &Reader) -> u64 {
    let line = is_loaded().then(|| look_up(from, &memory.afresh()));
    line.flatten().map_or(0, |line| line.hash)
}

/// That line, and what it is doing.
#[derive(Clone, Copy)]
pub struct OwnLine {
    pub hash: u64,
    /// A hash of the innermost frame's instruction, and whether that frame is the line's.
    pub innermost: u64,
    pub is_innermost: bool,
}

/// The same with no system call, for native code that Python has called.
pub fn calling_line(from: usize) -> Option<OwnLine> {
    // SAFETY: the interpreter is waiting for that code, so it is not half-way through changing a
    // frame, and each frame keeps its code alive.
    is_loaded().then(|| look_up(from, &unsafe { Reader::of_live_objects() }))?
}

#[inline(never)]
fn look_up(from: usize, memory: &Reader) -> Option<OwnLine> {
    with_innermost_frame(from, memory, |python, innermost| {
        let objects = Objects { python, memory };
        let (mut best, mut leading, mut first) = (NO_LINE, None, None);
        for (depth, frame) in chain(objects, innermost).enumerate() {
            first.get_or_insert(frame);
            let read = || frame.line(objects).map_or(NO_LINE, |line| line.origin() as u64);
            let origin = ORIGINS.get_or(frame, read)?;
            if origin < best {
                (best, leading) = (origin, Some((depth, frame)));
            }
            if best == Origin::Own as u64 {
                break;
            }
        }
        let (depth, frame) = leading?;
        let (innermost, is_innermost) = (hash(first), depth == 0);
        Some(OwnLine { hash: hash_of_line(objects, frame)?, innermost, is_innermost })
    })
}

fn hash_of_line(objects: Objects, frame: Frame) -> Option<u64> {
    // A notebook's next cell has the same globals, and may have the last one's address too.
    let layout = &objects.python.layout.code;
    let parts = [layout.file, layout.function, layout.line_table];
    let parts = parts.map(|at| objects.field::<usize>(frame.code, at));
    let first_line: i32 = objects.field(frame.code, layout.first_line)?;
    let read = || frame.line(objects).map_or(0, |line| hash(line) | 1);
    LINES.get_or((frame, parts, first_line), read)
}
