//! Follows a thread's frames outwards, and says where each one is.

use super::interpreter::with_innermost_frame;
use super::layout::Position;
use super::line_table::{CODE_UNIT, line_at};
use super::objects::Objects;
use crate::sys::pages::Reader;
use gputrack_ledger::Origin;

/// How many frames are kept, and how many are walked in search of the user's own.
const KEPT: usize = 64;
pub(super) const DEEPEST: usize = 2048;

/// In characters. The first fits the ledger's longest text even at four bytes each.
pub(super) const LONGEST_FILE: usize = 1024;
pub(super) const LONGEST_FUNCTION: usize = 200;

/// From this owner on, a frame only marks where C code entered the interpreter.
const OWNED_BY_INTERPRETER: u8 = 3;
/// The low bits of a reference on the interpreter's stack say how it is counted.
pub(super) const REFERENCE_TAGS: usize = 3;

#[derive(Hash)]
pub struct Line {
    pub file: String,
    pub function: String,
    pub number: u32,
}

impl Line {
    pub(super) fn origin(&self) -> Origin {
        Origin::of(&self.file, &self.function)
    }
}

/// What a frame itself holds. Its code has not been looked at.
#[derive(Clone, Copy, Hash)]
pub(super) struct Frame {
    pub code: usize,
    /// It tells code from other modules' code that had its address before.
    globals: usize,
    /// As its layout's [`Position`] has it.
    instruction: usize,
    copy: u32,
}

/// The thread's innermost Python frames. If the user's own is not among them, it follows them.
/// `from` is the code that called the shim. It must run on the side stack.
pub fn stack(from: usize, memory: &Reader) -> Vec<Line> {
    let lines = with_innermost_frame(from, memory, |python, innermost| {
        // Each reader remembers one page, and the frames are seldom on their code's.
        let objects = Objects { python, memory: &Reader::default() };
        let frames = chain(Objects { python, memory }, innermost);
        let mut all = frames.filter_map(|frame| frame.line(objects));
        let mut lines: Vec<Line> = all.by_ref().take(KEPT).collect();
        let is_own = |line: &Line| line.origin() == Origin::Own;
        if !lines.iter().any(is_own) {
            lines.extend(all.find(is_own));
        }
        Some(lines)
    });
    lines.unwrap_or_default()
}

pub(super) fn addresses(objects: Objects, innermost: usize) -> impl Iterator<Item = usize> {
    let caller = move |&frame: &usize| objects.field(frame, objects.python.layout.frame.caller);
    std::iter::successors(Some(innermost), caller).take_while(|&at| at != 0).take(DEEPEST)
}

pub(super) fn chain(objects: Objects, innermost: usize) -> impl Iterator<Item = Frame> {
    addresses(objects, innermost).filter_map(move |at| Frame::read(objects, at))
}

/// It differs wherever [`chain`] does, and is never 0.
#[inline(always)]
pub(super) fn hash_of_chain(objects: Objects, innermost: usize) -> u64 {
    let layout = &objects.python.layout.frame;
    let (mut at, mut hash) = (innermost, 0u64);
    // An index has four bytes, and a frame with an index has no owner.
    let (mask, owner, owners) = match layout.position {
        Position::Index { .. } => (u32::MAX as usize, layout.code, 0),
        Position::Pointer { owner } | Position::PointerIntoCopy { owner, .. } => {
            (usize::MAX, owner, u8::MAX)
        }
    };
    let offsets = [layout.caller, layout.code, layout.globals, layout.instruction, owner];
    for _ in 0..DEEPEST {
        let Some([caller, code, globals, instruction, owner]) =
            objects.memory.read_fields(at, offsets)
        else {
            break;
        };
        if owner as u8 & owners < OWNED_BY_INTERPRETER {
            let frame = code ^ globals.rotate_left(21) ^ (instruction & mask).rotate_left(42);
            hash = (hash.rotate_left(26) ^ frame as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        }
        at = caller;
    }
    hash | 1
}

impl Frame {
    /// None for one that runs no Python code.
    pub fn read(objects: Objects, at: usize) -> Option<Self> {
        let layout = &objects.python.layout.frame;
        let (code, pointer) =
            (Self::code_of(objects, at)?, || objects.field(at, layout.instruction));
        let (instruction, copy) = match layout.position {
            Position::Index { .. } => {
                (objects.field::<i32>(at, layout.instruction)?.try_into().ok()?, 0)
            }
            Position::Pointer { .. } => (pointer()?, 0),
            Position::PointerIntoCopy { index, .. } => (pointer()?, objects.field(at, index)?),
        };
        Some(Self { code, globals: objects.field(at, layout.globals)?, instruction, copy })
    }

    #[inline(always)]
    pub fn code_of(objects: Objects, at: usize) -> Option<usize> {
        let layout = &objects.python.layout.frame;
        if let Position::Pointer { owner } | Position::PointerIntoCopy { owner, .. } =
            layout.position
        {
            objects.field::<u8>(at, owner).filter(|&owner| owner < OWNED_BY_INTERPRETER)?;
        }
        Some(objects.field::<usize>(at, layout.code)? & !REFERENCE_TAGS)
    }

    /// A bit that differs for nearby instructions.
    pub fn instruction_bit(&self) -> u64 {
        1 << (self.instruction / CODE_UNIT % 64)
    }

    /// How many bytes into its bytecode it is.
    fn offset(&self, objects: Objects) -> Option<usize> {
        let layout = objects.python.layout;
        let bytecode = match layout.frame.position {
            Position::Index { unit, .. } => return Some(self.instruction * unit),
            Position::Pointer { .. } => self.code + layout.code.size,
            // Another thread may replace the array meanwhile, but not the copy. The array starts
            // with its length.
            Position::PointerIntoCopy { copies, .. } => {
                objects.field(objects.field(self.code, copies)?, 8 + 8 * self.copy as usize)?
            }
        };
        let length = objects.length(self.code)?;
        self.instruction.checked_sub(bytecode).filter(|offset| offset / CODE_UNIT < length)
    }

    /// None where it has not begun, is at an instruction that has no line, or makes no sense.
    pub fn line(&self, objects: Objects) -> Option<Line> {
        let (code, layout) = (self.code, &objects.python.layout.code);
        let offset =
            objects.has_type(code, objects.python.code_type).then(|| self.offset(objects))??;
        let first_line = objects.field(code, layout.first_line)?;
        let [file, function, table] =
            [layout.file, layout.function, layout.line_table].map(|at| objects.field(code, at));
        Some(Line {
            number: line_at(layout.format, objects.bytes(table?)?, first_line, offset)?,
            file: objects.string(file?, LONGEST_FILE)?,
            function: objects.string(function?, LONGEST_FUNCTION)?,
        })
    }
}
