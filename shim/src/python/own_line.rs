//! Tells the user's Python lines and their callers apart, for the price of a walk over frames and
//! no decoding.

use super::frames::{Frame, Line, REFERENCE_TAGS, addresses, chain, hash_of_chain};
use super::interpreter::{is_loaded, with_innermost_frame};
use super::objects::Objects;
use crate::sys::frame_set::FrameSet;
use crate::sys::memo::Memo;
use crate::sys::pages::Reader;
use gputrack_ledger::{Origin, is_generated};
use std::hash::{BuildHasher, Hash};

/// The [`Summary`] of each frame seen. It can be that of earlier code at the same address.
static SUMMARIES: Memo = Memo::new();
static LINES: Memo = Memo::new();

/// A frame's [`Origin`] in the two lowest bits, then whether it runs a model and whether it calls a
/// module, then a hash of its line.
#[derive(Clone, Copy)]
struct Summary(u64);

const NO_LINE: u64 = 3;
const RUNS_A_MODEL: u64 = 4;
const CALLS_A_MODULE: u64 = 8;

/// The functions that run a model, or go through its parameters as JAX and Flax do. A loop inside one
/// is over layers, and its turns are no steps.
const MODEL_METHODS: [&str; 4] = ["forward", "_call_impl", "tree_map", "init_with_output"];
/// PyTorch's `Module.__call__`, whose first variable is the module.
const MODULE_CALL: &str = "_wrapped_call_impl";

impl Summary {
    fn of_frame(objects: Objects, frame: Frame) -> Option<Self> {
        SUMMARIES.get_or(frame, || Self::of(frame.line(objects))).map(Self)
    }

    fn of(line: Option<Line>) -> u64 {
        line.map_or(NO_LINE, |line| {
            // Each compilation gives its code a new name, which must not make a new call path.
            let file = Some(&line.file).filter(|file| !is_generated(file));
            let model = if MODEL_METHODS.contains(&&*line.function) { RUNS_A_MODEL } else { 0 };
            let module = if line.function == MODULE_CALL { CALLS_A_MODULE } else { 0 };
            hash((file, &line.function, line.number)) << 4 | module | model | line.origin() as u64
        })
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
    /// A hash of the innermost frame's instruction, and how many frames lie inside the line's.
    pub innermost: u64,
    pub depth: usize,
    pub is_in_model: bool,
    pub position: Position,
}

/// Where the user's own code stands, apart from what runs inside a model. Zero if there is none.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Position {
    /// A hash of the innermost line.
    pub line: u64,
    /// A bit that tells the operations of that line apart.
    pub operation: u64,
    /// A hash of the instructions of all its frames.
    pub instructions: u64,
}

/// The addresses of the outermost and the innermost of PyTorch's modules that are running, inverted.
/// Zero if there is none.
#[derive(Clone, Copy, Default)]
pub struct Layer {
    pub model: usize,
    pub module: usize,
}

/// What a walk over a thread's frames has found.
#[derive(Clone, Copy)]
struct Walk {
    /// The code that has the line, and its [`identity`].
    code: (usize, u64),
    line: OwnLine,
}

/// A thread's latest walks, each with a hash of its frames. To find that hash takes a third of the
/// time, and a model's layers come back to the same frames. All zero bytes is a valid one.
pub struct RecentLines([(u64, Walk); 512]);

/// None outside Python. `from` is the code that called the shim.
#[inline(always)]
pub fn own_line(from: usize, memory: &Reader) -> Option<OwnLine> {
    is_loaded().then(|| look_up(from, &memory.afresh(), None))?
}

/// The same with no system call, for native code that Python has called.
pub fn calling_line(from: usize, recent: Option<&mut RecentLines>) -> Option<OwnLine> {
    // SAFETY: the interpreter is waiting for that code, so it is not half-way through changing a
    // frame, and each frame keeps its code alive.
    is_loaded().then(|| look_up(from, &unsafe { Reader::of_live_objects() }, recent))?
}

/// For the same code as [`calling_line`].
#[inline(never)]
pub fn calling_layer(from: usize) -> Option<Layer> {
    // SAFETY: as there.
    let memory = &unsafe { Reader::of_live_objects() };
    with_innermost_frame(from, memory, |python, innermost| {
        let objects = Objects { python, memory };
        let mut modules = addresses(objects, innermost).filter_map(|at| {
            let summary = Summary::of_frame(objects, Frame::read(objects, at)?)?;
            (summary.0 & CALLS_A_MODULE != 0).then_some(())?;
            Some(!(objects.field::<usize>(at, python.layout.frame.locals())? & !REFERENCE_TAGS))
        });
        let module = modules.next()?;
        Some(Layer { model: modules.last().unwrap_or(module), module })
    })
}

#[inline(never)]
#[unsafe(link_section = ".text.hot")]
fn look_up(from: usize, memory: &Reader, recent: Option<&mut RecentLines>) -> Option<OwnLine> {
    with_innermost_frame(from, memory, |python, innermost| {
        let objects = Objects { python, memory };
        let Some(RecentLines(walks)) = recent else { return Some(walk(objects, innermost)?.line) };
        let key = hash_of_chain(objects, innermost);
        let (known_key, known) = &mut walks[(key >> 32) as usize % walks.len()];
        if *known_key != key || identity(objects, known.code.0) != Some(known.code.1) {
            (*known_key, *known) = (key, walk(objects, innermost)?);
        }
        Some(known.line)
    })
}

#[inline(never)]
fn walk(objects: Objects, innermost: usize) -> Option<Walk> {
    let (mut best, mut leading, mut first, mut path) = (NO_LINE, None, None, FrameSet::new());
    let (mut position, mut is_in_model) = (Position::default(), false);
    for (depth, frame) in chain(objects, innermost).enumerate() {
        first.get_or_insert(frame);
        let summary = Summary::of_frame(objects, frame)?;
        if summary.origin() < best {
            (best, leading) = (summary.origin(), Some((depth, frame)));
        }
        // The interpreter adds frames with no line to code that has run a few times.
        if summary.0 != NO_LINE {
            path.insert(summary.0);
        }
        if summary.0 & RUNS_A_MODEL != 0 {
            (position, is_in_model) = (Position::default(), true);
        } else if summary.origin() == Origin::Own as u64 {
            if position.line == 0 {
                (position.line, position.operation) = (summary.0, frame.instruction_bit());
            }
            position.instructions = hash((position.instructions, frame));
        }
    }
    let ((depth, leading), path, innermost) = (leading?, path.hash(), hash(first));
    let code = (leading.code, identity(objects, leading.code)?);
    let hash = LINES.get_or((leading, code.1), || hash(leading.line(objects)))?;
    Some(Walk { code, line: OwnLine { hash, path, innermost, depth, is_in_model, position } })
}

/// Tells code from earlier code at its address. A notebook's next cell has the same globals too.
#[inline(always)]
fn identity(objects: Objects, code: usize) -> Option<u64> {
    let layout = &objects.python.layout.code;
    let offsets = [layout.file, layout.function, layout.line_table, layout.first_line];
    let [file, function, table, first_line] = objects.memory.read_fields(code, offsets)?;
    Some(hash((file, function, table, first_line as u32)))
}
