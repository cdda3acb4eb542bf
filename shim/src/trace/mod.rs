//! Writes down the arguments of outermost calls, for `gputrack repro`.
//!
//! [`ENTER`] and [`leave`] stand in for the recording's own only in a run that asks for a trace,
//! so no other run pays for it.

mod memory;

use crate::arch::{Enter, Frame};
use crate::bind::bindings::Binding;
use crate::record::calls::call;
use crate::record::calls::in_flight::CallFrame;
use crate::sys::held_files::Held;
use crate::sys::{guarded, on_side_stack, pid, sandbox, status};
use gputrack_ledger::trace::{self, Recipe, Recipes, Record};
use std::fs::{self, OpenOptions};
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

struct Request {
    folder: PathBuf,
    recipes: Recipes,
}

static REQUEST: OnceLock<Request> = OnceLock::new();
static IS_FULL: AtomicBool = AtomicBool::new(false);

/// Whether this run is to be traced.
pub fn start() -> bool {
    let read = |folder: PathBuf| {
        let recipes = serde_json::from_slice(&fs::read(folder.join(trace::RECIPES)).ok()?).ok()?;
        status::bar_fast_path();
        REQUEST.set(Request { folder, recipes }).ok()
    };
    std::env::var_os(trace::FOLDER).and_then(|folder| read(folder.into())).is_some()
}

type EnterWithFloats = extern "C" fn(&mut Frame, f64, f64, f64, f64) -> isize;

// SAFETY: only the trampoline calls it, with the program's floating-point arguments in place.
pub const ENTER: Enter = unsafe { std::mem::transmute(enter as EnterWithFloats) };

extern "C" fn enter(frame: &mut Frame, a: f64, b: f64, c: f64, d: f64) -> isize {
    let floats: [u64; trace::MAX_FLOATS] = [a, b, c, d].map(f64::to_bits);
    let stack_bytes = call::enter(frame);
    if stack_bytes >= 0 {
        let of_floats = |count| Record {
            thread: thread(),
            floats: floats.into_iter().take(count).collect(),
            ..Record::default()
        };
        note(frame, |recipe| recipe.floats > 0, |_, recipe, _| Some(of_floats(recipe.floats)));
        note(frame, |recipe| recipe.is_early, record);
    }
    stack_bytes
}

pub extern "C" fn leave(frame: &mut Frame) {
    call::leave(frame);
    note(frame, |recipe| !recipe.is_early, record);
}

fn note(
    frame: &mut Frame,
    is_due: fn(&Recipe) -> bool,
    record: impl FnOnce(&str, &Recipe, &Frame) -> Option<Record>,
) {
    // SAFETY: `call::enter` begins it for every call that it wants to see the end of.
    let outermost = unsafe { CallFrame::resume(frame) }.in_flight().outermost;
    if !outermost || IS_FULL.load(Relaxed) || !sandbox::allows(&[libc::SYS_write, libc::SYS_gettid])
    {
        return;
    }
    guarded(|| {
        let Request { folder, recipes } = REQUEST.get()?;
        let symbol = Binding::of(frame).function().name();
        let recipe = recipes.get(trace::listed_name(symbol)).filter(|it| is_due(it))?;
        on_side_stack(|| {
            let mut line = serde_json::to_vec(&record(symbol, recipe, frame)?).ok()?;
            line.push(b'\n');
            let open = || {
                let path = trace::file(folder, pid());
                Ok(OpenOptions::new().create(true).append(true).open(path)?.into())
            };
            let append = |file: BorrowedFd| {
                IS_FULL
                    .fetch_or(rustix::fs::fstat(file)?.st_size as u64 >= trace::MAX_BYTES, Relaxed);
                Ok(rustix::io::write(file, &line)?)
            };
            Held::Trace.with(open, append).ok()
        })
    });
}

fn record(symbol: &str, recipe: &Recipe, frame: &Frame) -> Option<Record> {
    let wanted = recipe.words.saturating_sub(frame.args.len()) * size_of::<u64>();
    let on_stack = memory::bytes(frame.caller().sp, wanted.min(frame.stack_bytes))?;
    let in_registers = frame.args.iter().map(|&word| word as u64);
    let words = Vec::from_iter(in_registers.chain(memory::words(&on_stack)).take(recipe.words));
    let follow = |&(at, extent)| Some((at, memory::follow(&words, at, extent)?));
    Some(Record {
        symbol: symbol.to_owned(),
        thread: thread(),
        floats: Vec::new(),
        result: if recipe.is_early { 0 } else { frame.result as u64 },
        memory: recipe.reads.iter().filter_map(follow).collect(),
        words,
    })
}

fn thread() -> u32 {
    rustix::thread::gettid().as_raw_nonzero().get() as u32
}
