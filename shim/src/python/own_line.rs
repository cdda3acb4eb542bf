//! Tells the user's Python lines and their callers apart, for the price of a walk over frames and
//! no decoding.

use super::frames::{Frame, Line, chain};
use super::interpreter::{is_loaded, with_innermost_frame};
use super::objects::Objects;
use crate::sys::frame_set::FrameSet;
use crate::sys::memo::Memo;
use crate::sys::pages::Reader;
use std::hash::{BuildHasher, Hash};

/// The [`Summary`] of each frame seen. It can be that of earlier code at the same address.
static SUMMARIES: Memo = Memo::new();
static LINES: Memo = Memo::new();

/// A frame's [`gputrack_ledger::Origin`] in the two lowest bits, and above them a hash of its line.
#[derive(Clone, Copy)]
struct Summary(u64);

const NO_LINE: u64 = 3;

impl Summary {
    fn of(line: Option<Line>) -> u64 {
        line.map_or(NO_LINE, |line| hash(&line) << 2 | line.origin() as u64)
    }

    fn origin(self) -> u64 {
        self.0 & 3
    }
}

fn hash(value: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

/// The line that a report would name for a thread, which is the user's innermost own.
///
/// Code that is compiled again keeps the first two hashes, so a loop around `exec` makes no new ones.
#[derive(Clone, Copy)]
pub struct OwnLine {
    /// A hash of its file, function and number.
    pub hash: u64,
    /// A hash of the lines of all the thread's frames, which is never 0.
    pub path: u32,
    /// A hash of the innermost frame's instruction, and whether that frame is the line's.
    pub innermost: u64,
    pub is_innermost: bool,
}

/// None outside Python. `from` is the code that called the shim.
#[inline(always)]
pub fn own_line(from: usize, memory: &Reader) -> Option<OwnLine> {
    is_loaded().then(|| look_up(from, &memory.afresh()))?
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
        let (objects, mut path) = (Objects { python, memory }, FrameSet::new());
        let (mut best, mut leading, mut first) = (NO_LINE, None, None);
        for (depth, frame) in chain(objects, innermost).enumerate() {
            first.get_or_insert(frame);
            let summary = Summary(SUMMARIES.get_or(frame, || Summary::of(frame.line(objects)))?);
            if summary.origin() < best {
                (best, leading) = (summary.origin(), Some((depth, frame)));
            }
            path.insert(summary.0);
        }
        let (depth, frame) = leading?;
        let (path, innermost, is_innermost) = (path.hash(), hash(first), depth == 0);
        Some(OwnLine { hash: hash_of_line(objects, frame)?, path, innermost, is_innermost })
    })
}

fn hash_of_line(objects: Objects, frame: Frame) -> Option<u64> {
    // A notebook's next cell has the same globals, and may have the last one's address too.
    let layout = &objects.python.layout.code;
    let parts = [layout.file, layout.function, layout.line_table];
    let parts = parts.map(|at| objects.field::<usize>(frame.code, at));
    let first_line: i32 = objects.field(frame.code, layout.first_line)?;
    LINES.get_or((frame, parts, first_line), || hash(frame.line(objects)))
}
