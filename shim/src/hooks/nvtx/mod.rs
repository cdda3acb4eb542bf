//! NVTX's ranges. Each copy of NVTX loads the tool that a variable names, and lets it fill in a table.
//!
//! The shim answers for that variable only where it is empty when NVTX asks, and no tool is linked
//! into that copy. The environment is not changed, so no child inherits it, and a profiler can still
//! set it.

mod python_cache;

use super::export::exports;
use super::regions::{self, unless_in_call};
use crate::arch::{Frame, code};
use crate::bind::modules;
use crate::regions::names::{Name, NameId};
use crate::regions::open::{Annotator, Range};
use crate::sys::pages::Reader;
use crate::sys::{guarded, local, on_side_stack};
use crate::{elf, settings};
use gputrack_apis::habits::{LIBRARIES_DOMAINS, MARK_THEIR_OWN_WORK};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

exports! {
    getenv: surround(asking, answered);
    secure_getenv: surround(asking, answered);
}

const VARIABLE: &CStr = c"NVTX_INJECTION64_PATH";

/// `NVTX_NO_PUSH_POP_TRACKING`, which is what a push or a pop gives when there is no tool.
const NO_DEPTH: i32 = -2;

extern "C" fn asking(frame: &mut Frame) -> bool {
    let name = frame.args[0] as *const u8;
    // SAFETY: it is a C string, and the comparison ends at its end if not before.
    let is_same = |(at, &letter)| unsafe { name.add(at).read() } == letter;
    !name.is_null() && VARIABLE.to_bytes_with_nul().iter().enumerate().all(is_same)
}

extern "C" fn answered(frame: &mut Frame) {
    // SAFETY: it is null or a C string.
    let is_empty =
        unsafe { (frame.result as *const c_char).as_ref() }.is_none_or(|&first| first == 0);
    let asker = frame.caller().ip;
    let linked_tool = || on_side_stack(|| (!is_frameworks(asker)).then(|| has_linked_tool(asker)));
    if is_empty
        && settings::get().is_some()
        && !elf::is_attached()
        && !local().is_trying_nvtx.replace(false)
        && let Some(has_tool @ (None | Some(false))) = guarded(|| linked_tool()?)
        && let Some(name) = elf::own_name()
    {
        local().doubts_nvtx.set(has_tool.is_none());
        frame.result = name.as_ptr() as usize;
    }
}

/// XLA names a range for each program and kernel that it runs, and those are no regions of the user's.
fn is_frameworks(code: usize) -> bool {
    let file = modules::with(|modules| modules.at(code)?.file);
    file.is_some_and(|file| MARK_THEIR_OWN_WORK.iter().any(|files| files.has(&file.path)))
}

/// Where the variable is not set, NVTX's next step is to read `InitializeInjectionNvtx2_fnptr`,
/// which a statically linked tool defines. That symbol is hidden and often stripped, so it is found
/// through the code that asked for the variable, which continues at `next`. None if that does not tell.
fn has_linked_tool(next: usize) -> Option<bool> {
    let memory = Reader::default();
    let follow = |address| memory.read::<usize>(address).filter(|&word| word != 0);
    let pointer = code::first_global_read(next, |address| memory.read(address));
    // Link-time optimisation drops the pointer. The next word that is read may then be one
    // of NVTX's own, which its table lists soon after.
    let is_listed =
        |word: &usize| (*word..).step_by(8).take(256).any(|at| follow(at) == Some(*word));
    let pointer = pointer.filter(|word| !is_listed(word))?;
    // No function starts with zeros, but the loader's entry for the null pointer leads to some.
    Some(follow(pointer).and_then(follow).is_some())
}

/// `NvtxExportTableCallbacks`.
#[repr(C)]
struct Callbacks {
    size: usize,
    function_table: extern "C" fn(u32, &mut *const *mut usize, &mut u32) -> i32,
}

const CORE: u32 = 1;
const DOMAINS: u32 = 5;

impl Callbacks {
    /// Where NVTX keeps each function of a module, by its number. Some are null.
    fn places(&self, module: u32) -> &'static [*mut usize] {
        let (mut table, mut length) = (std::ptr::null(), 0);
        match (self.function_table)(module, &mut table, &mut length) {
            0 => &[],
            // SAFETY: it is a static table of that length.
            _ => unsafe { std::slice::from_raw_parts(table, length as usize) },
        }
    }
}

/// Has NVTX start once more, as it would with no variable, and says whether a tool then took any
/// function. Other threads that wait for NVTX meanwhile miss a range, so this is only for where the
/// code did not tell.
///
/// # Safety
/// NVTX must be waiting for this thread, in the copy that `callbacks` is of.
unsafe fn seats_linked_tool(callbacks: *const Callbacks) -> bool {
    const FRESH: u32 = 0;
    const STARTED: u32 = 1;
    /// `nvtxInitialize`, which does nothing else.
    const INITIALIZE: usize = 15;
    // SAFETY: the table is the second field of NVTX's globals, after the state. Until NVTX has
    // started, each place has a function that starts it.
    unsafe {
        let (state, callbacks) = (callbacks.cast::<u32>().cast_mut().sub(2), &*callbacks);
        let initialize = callbacks.places(DOMAINS).get(INITIALIZE).and_then(|place| place.as_ref());
        let Some(initialize @ 1..) = initialize.copied() else { return false };
        if callbacks.size != size_of::<Callbacks>() || state.read_volatile() != STARTED {
            return false;
        }
        local().is_trying_nvtx.set(true);
        state.write_volatile(FRESH);
        std::mem::transmute::<usize, extern "C" fn(usize)>(initialize)(0);
        local().is_trying_nvtx.set(false);
        let mut places = [CORE, DOMAINS].into_iter().flat_map(|module| callbacks.places(module));
        places.any(|place| !place.is_null() && place.read_volatile() != 0)
    }
}

#[cfg_attr(not(test), unsafe(export_name = "InitializeInjectionNvtx2"))]
extern "C" fn initialize_injection(export_table: extern "C" fn(u32) -> *const Callbacks) -> i32 {
    const CALLBACKS: u32 = 1;
    let register_narrow = match python_cache::belongs_to(export_table as usize) {
        true => register_from_python as *const (),
        false => register::<Narrow> as _,
    };
    // The numbers are those of NVTX's `NvtxCallbackId` enumerations.
    let functions: [(u32, usize, *const ()); 16] = [
        (CORE, 4, start::<Attributes> as _),
        (CORE, 5, start::<Narrow> as _),
        (CORE, 6, start::<Wide> as _),
        (CORE, 7, end as _),
        (CORE, 8, push::<Attributes> as _),
        (CORE, 9, push::<Narrow> as _),
        (CORE, 10, push::<Wide> as _),
        (CORE, 11, pop as _),
        (DOMAINS, 2, start_in as _),
        (DOMAINS, 3, end_in as _),
        (DOMAINS, 4, push_in as _),
        (DOMAINS, 5, pop_in as _),
        (DOMAINS, 10, register_narrow),
        (DOMAINS, 11, register::<Wide> as _),
        (DOMAINS, 12, narrow_domain as _),
        (DOMAINS, 13, wide_domain as _),
    ];
    let table = export_table(CALLBACKS);
    // SAFETY: NVTX gives null, or a static table.
    let Some(callbacks) = (unsafe { table.as_ref() }) else { return 0 };
    // SAFETY: NVTX is calling this.
    if local().doubts_nvtx.take() && unsafe { seats_linked_tool(table) } {
        return 1;
    }
    for (module, number, function) in functions {
        let place = callbacks.places(module).get(number).copied().unwrap_or(std::ptr::null_mut());
        // SAFETY: it is null, or where NVTX keeps the function of that number, whose signature this one has.
        if let Some(place) = unsafe { place.as_mut() } {
            *place = function as usize;
        }
    }
    1
}

/// A way to give a range its name.
trait Message {
    fn name(address: usize) -> NameId;
}

struct Narrow;
struct Wide;
/// `nvtxEventAttributes_t`.
struct Attributes;

impl Message for Narrow {
    fn name(address: usize) -> NameId {
        Name::at(address).id()
    }
}

impl Message for Wide {
    fn name(address: usize) -> NameId {
        Name::wide_at(address).id()
    }
}

impl Message for Attributes {
    fn name(address: usize) -> NameId {
        const MESSAGE_TYPE: usize = 32;
        const MESSAGE: usize = 40;
        // SAFETY: the caller is handing them over, so they have not been unmapped.
        let memory = unsafe { Reader::of_live_objects() };
        let kind = memory.read::<u32>(address.wrapping_add(MESSAGE_TYPE));
        match kind.zip(memory.read::<usize>(address.wrapping_add(MESSAGE))) {
            Some((1, text)) => Narrow::name(text),
            Some((2, text)) => Wide::name(text),
            Some((3, handle @ 1..)) => NameId((handle - 1) as u16),
            _ => Narrow::name(0),
        }
    }
}

/// A string's handle is its number plus 1, so it takes no memory.
extern "C" fn register<M: Message>(domain: usize, text: usize) -> usize {
    let name = || (domain != IGNORED).then(|| unless_in_call(|| M::name(text)).index());
    1 + guarded(name).unwrap_or(0)
}

extern "C-unwind" fn register_from_python(domain: usize, text: usize) -> usize {
    let handle = register::<Narrow>(domain, text);
    // SAFETY: only the package's copy of NVTX has this function, and it registers under the GIL.
    unsafe { python_cache::count_message() };
    handle
}

/// The handle of all the domains in which libraries mark their own work.
const IGNORED: usize = usize::MAX;

/// Any other only pairs pushes with pops. Its handle is made from its name, and null is the default.
fn domain(name: Name) -> usize {
    if LIBRARIES_DOMAINS.iter().any(|domain| name.bytes() == domain.as_bytes()) {
        return IGNORED;
    }
    1 + name.hash() as usize % usize::from(u16::MAX - Annotator::NVTX.0)
}

extern "C" fn narrow_domain(name: usize) -> usize {
    domain(Name::at(name))
}

extern "C" fn wide_domain(name: usize) -> usize {
    domain(Name::wide_at(name))
}

fn annotator(domain: usize) -> Annotator {
    Annotator(Annotator::NVTX.0.saturating_add(domain as u16))
}

extern "C" fn push<M: Message>(message: usize) -> i32 {
    regions::push(Annotator::NVTX, || M::name(message));
    NO_DEPTH
}

extern "C" fn push_in(domain: usize, attributes: usize) -> i32 {
    if domain != IGNORED {
        regions::push(annotator(domain), || Attributes::name(attributes));
    }
    NO_DEPTH
}

extern "C" fn pop() -> i32 {
    pop_in(0)
}

extern "C" fn pop_in(domain: usize) -> i32 {
    if domain != IGNORED {
        regions::pop(annotator(domain));
    }
    NO_DEPTH
}

extern "C" fn start<M: Message>(message: usize) -> u64 {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    let number = STARTED.fetch_add(1, Relaxed) + 1;
    regions::start(Range::new(Annotator::NVTX, number), || M::name(message));
    number
}

extern "C" fn start_in(domain: usize, attributes: usize) -> u64 {
    if domain == IGNORED { 0 } else { start::<Attributes>(attributes) }
}

extern "C" fn end(number: u64) {
    Range::new(Annotator::NVTX, number).end();
}

extern "C" fn end_in(_domain: usize, number: u64) {
    end(number);
}
