//! Finds CPython among the loaded modules, checks its layout, and asks it for a thread's state.

use super::api::Api;
use super::layout::{LAYOUTS, Layout, Position};
use crate::bind::CLOSING;
use crate::elf::{Dynamic, Segments};
use crate::notes;
use crate::sys::pages::Reader;
use crate::sys::{PerProcess, local_address, thread_stack, wait_until};
use gputrack_report::Warning;
use std::ffi::c_int;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

const THIS_THREAD: &[u8] = b"PyGILState_GetThisThreadState";
/// `_Py_DebugOffsets` has its frames' and code objects' figures within so many words.
const PUBLISHED_WORDS: usize = 128;

pub struct Interpreter {
    pub api: Option<Api>,
    pub layout: &'static Layout,
    pub code_type: usize,
    pub string_type: usize,
    pub bytes_type: usize,
    /// Neither function needs the GIL, or an interpreter that has been initialised.
    this_thread: extern "C" fn() -> usize,
    is_finalizing: extern "C" fn() -> c_int,
    can_be_unloaded: bool,
    /// From any thread's own variables to its `pthread_self`, which saves a call for each line.
    to_thread_id: usize,
    /// The dynamic loader, where `this_thread` calls it. When that allocates, it may be half-way
    /// through replacing the table of the thread's variables.
    loader: Range<usize>,
}

static CURRENT: AtomicPtr<Interpreter> = AtomicPtr::new(null_mut());
/// The address of [`THIS_THREAD`] in the last interpreter found, whether or not its layout is known.
static EXAMINED: AtomicUsize = AtomicUsize::new(0);

/// How many threads are using an interpreter that can be unloaded.
pub static READERS: PerProcess<AtomicUsize> = PerProcess::new();

struct Reading;

impl Reading {
    fn begin() -> Option<Self> {
        READERS.fetch_add(1, SeqCst);
        Some(Self).filter(|_| CLOSING.load(SeqCst) == 0)
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        READERS.fetch_sub(1, SeqCst);
    }
}

/// For a thread that has counted itself in [`CLOSING`], and is about to unload a module.
pub fn wait_for_readers() -> Option<()> {
    let is_unused = || READERS.load(SeqCst) == 0;
    if is_unused() { Some(()) } else { wait_until(is_unused) }
}

#[inline(always)]
pub fn is_loaded() -> bool {
    !CURRENT.load(Relaxed).is_null()
}

/// The interpreter, unless it is shutting down. Nothing keeps it from being unloaded afterwards.
pub(super) fn running() -> Option<&'static Interpreter> {
    // SAFETY: it is null or a leaked box.
    unsafe { CURRENT.load(SeqCst).as_ref() }.filter(|_| !is_shutting_down())
}

pub fn is_shutting_down() -> bool {
    let found = CURRENT.load(SeqCst);
    // SAFETY: it is null or a leaked box.
    let Some(python) = (unsafe { found.as_ref() }) else { return false };
    let reading = python.can_be_unloaded.then(Reading::begin);
    !matches!(reading, Some(None)) && CURRENT.load(SeqCst) == found && (python.is_finalizing)() != 0
}

/// Runs `work` on this thread's innermost frame, if it has one. `from` is the code that called the
/// shim.
pub(super) fn with_innermost_frame<T>(
    from: usize,
    memory: &Reader,
    work: impl FnOnce(&Interpreter, usize) -> Option<T>,
) -> Option<T> {
    with_thread_state(from, memory, |python, state| {
        let follow = |at: usize, field: &usize| memory.read(at.wrapping_add(*field));
        let frame = python.layout.thread.to_frame.iter().try_fold(state, follow)?;
        // Shutdown may have freed the state meanwhile.
        ((python.is_finalizing)() == 0).then(|| work(python, frame))?
    })
}

/// The same for this thread's state.
#[inline(always)]
pub(super) fn with_thread_state<T>(
    from: usize,
    memory: &Reader,
    work: impl FnOnce(&Interpreter, usize) -> Option<T>,
) -> Option<T> {
    let found = CURRENT.load(SeqCst);
    // SAFETY: it is null or a leaked box.
    let python = unsafe { found.as_ref() }.filter(|python| !python.loader.contains(&from))?;
    let _reading = if python.can_be_unloaded { Some(Reading::begin()?) } else { None };
    // Shutdown frees the states of threads that are still running, though not their frames.
    let is_alive = || CURRENT.load(SeqCst) == found && (python.is_finalizing)() == 0;
    let state = is_alive().then(|| (python.this_thread)()).filter(|&state| state != 0)?;
    let id: usize = memory.read(state.wrapping_add(python.layout.thread.id))?;
    let is_ours = id == local_address().wrapping_add(python.to_thread_id);
    (is_ours && CURRENT.load(SeqCst) == found).then(|| work(python, state))?
}

/// Takes the first CPython among `all`, which are the modules that are loaded now.
pub fn find(all: &[Dynamic]) {
    let found = all.iter().find_map(|module| Some((module, module.function(THIS_THREAD)?)));
    let address = found.map_or(0, |(_, address)| address);
    if EXAMINED.swap(address, Relaxed) == address {
        return;
    }
    let python = found.and_then(|(module, _)| {
        let version = version(module)?;
        let python = examine(module, all, &version);
        if python.is_none() {
            let message = format!(
                "stacks have no Python lines: this version or build of Python, {version}, is not \
                 one that gputrack knows"
            );
            notes::add(Warning::UNKNOWN_PYTHON, message);
        }
        python
    });
    CURRENT.store(python.map_or(null_mut(), |python| Box::into_raw(Box::new(python))), SeqCst);
}

/// `3.12.1`, or `3.16.0a1`.
fn version(module: &Dynamic) -> Option<String> {
    let address = module.function(b"Py_GetVersion")?;
    // SAFETY: that is its signature in every CPython, and it may be called before initialisation.
    let text = unsafe { std::mem::transmute::<usize, extern "C" fn() -> usize>(address) }();
    let letters = Reader::default().c_string(text, 32).into_iter().map(char::from);
    Some(letters.take_while(|&c| c.is_ascii_alphanumeric() || ".+".contains(c)).collect())
}

/// None for an alpha or beta, whose layout is still changing.
fn minor_of(version: &str) -> Option<u32> {
    let (minor, rest) = version.strip_prefix("3.")?.split_once('.')?;
    let level = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    minor.parse().ok().filter(|_| !level.starts_with(['a', 'b']))
}

fn examine(module: &Dynamic, all: &[Dynamic], version: &str) -> Option<Interpreter> {
    let (minor, program) = (minor_of(version)?, all.first()?);
    // A program that uses a library's variable may have been given the one copy that counts.
    let variable = |name: &[u8]| Some(program.find(name).or(module.find(name))?.address());
    let (code_type, runtime) = (variable(b"PyCode_Type")?, variable(b"_PyRuntime")?);
    let layout = LAYOUTS.iter().find(|layout| {
        layout.minor == minor
            && fits_code_type(layout, code_type)
            && (!layout.is_published() || fits_published_offsets(layout, runtime))
    })?;
    let is_finalizing =
        module.function(b"Py_IsFinalizing").or(module.function(b"_Py_IsFinalizing"))?;
    let is_library = !std::ptr::eq(module.map, program.map);
    let loader = all.iter().find(|module| module.find(b"_rtld_global").is_some());
    let loader = loader.filter(|_| is_library && layout.uses_thread_local());
    Some(Interpreter {
        api: Api::of(module, minor, layout.has_gil()),
        layout,
        code_type,
        string_type: variable(b"PyUnicode_Type")?,
        bytes_type: variable(b"PyBytes_Type")?,
        // SAFETY: that is its signature in each version that has a layout.
        this_thread: unsafe {
            std::mem::transmute::<usize, extern "C" fn() -> usize>(module.function(THIS_THREAD)?)
        },
        // SAFETY: as above.
        is_finalizing: unsafe {
            std::mem::transmute::<usize, extern "C" fn() -> c_int>(is_finalizing)
        },
        to_thread_id: (thread_stack::this_thread() as usize).wrapping_sub(local_address()),
        can_be_unloaded: is_library && !program.needed().any(|name| Some(name) == module.soname()),
        loader: loader.and_then(|loader| Segments::of(loader.map)).map_or(0..0, |all| all.span()),
    })
}

/// A type's name and its objects' size follow its header and length. They tell a build whose
/// objects have another header, and most whose code objects have other fields.
fn fits_code_type(layout: &Layout, code_type: usize) -> bool {
    let memory = Reader::default();
    memory.read(code_type + layout.objects.header + 8).is_some_and(|[name, size]: [usize; 2]| {
        size == layout.code.size && memory.read(name) == Some(*b"code\0")
    })
}

/// The list gains entries even between patch releases, so each run of figures is searched for.
fn fits_published_offsets(Layout { frame, code, .. }: &Layout, runtime: usize) -> bool {
    let (Position::Pointer { owner } | Position::PointerIntoCopy { owner, .. }) = frame.position
    else {
        return false;
    };
    let Some(words) = Reader::default().read::<[usize; PUBLISHED_WORDS]>(runtime) else {
        return false;
    };
    let frames = [frame.caller, frame.code, frame.instruction, owner];
    let codes = [code.file, code.function, code.line_table, code.first_line];
    words[0].to_ne_bytes() == *b"xdebugpy"
        && words.windows(5).any(|run| [run[0], run[1], run[2], run[4]] == frames)
        && words.windows(5).any(|run| [run[0], run[1], run[3], run[4]] == codes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_releases_and_their_candidates_have_a_layout() {
        let versions = ["3.9.18", "3.15.0rc2", "3.12.1+", "3.15.0a7", "3.14.0b1", "2.7.18", "3"];
        assert_eq!(versions.map(minor_of), [Some(9), Some(15), Some(12), None, None, None, None]);
    }
}
