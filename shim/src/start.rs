//! Start-up. It is cheap, since most processes that inherit `LD_PRELOAD` never touch a GPU.

use crate::guard::{self, shielded};
use crate::sys::{self, Wiped, aside, stderr};
use crate::{bind, finish, hooks, notes, record};
use gputrack_core::options::{self, Options};
use gputrack_core::report::Warning;
use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

pub struct Settings {
    pub options: Options,
    /// Where the program started, and where its files go. It may change directory later.
    pub directory: PathBuf,
    pub folder: PathBuf,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// The process that this memory belongs to. 0 after a fork, until its handler has run.
static OWNER: Wiped<AtomicU32> = Wiped::new();

/// None before start-up, and in a second copy of the shim, which stays passive.
pub fn settings() -> Option<&'static Settings> {
    SETTINGS.get()
}

/// None in a child whose fork ran no handlers.
pub fn owner() -> Option<u32> {
    Some(OWNER.load(Ordering::Relaxed)).filter(|&pid| pid != 0)
}

unsafe extern "C" {
    static environ: *const *const u8;
    fn __cxa_atexit(run: extern "C" fn(*mut c_void), data: *mut c_void, module: *mut c_void)
    -> i32;
    fn __register_atfork(
        prepare: usize,
        parent: usize,
        child: extern "C" fn(),
        module: *mut c_void,
    ) -> i32;
}

/// For where the program has its own `__gmon_start__`, as under `-pg`.
#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = before_constructors;

/// Runs when some module's constructors are about to.
pub extern "C" fn before_constructors() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    // SAFETY: libc sets it once, before any thread exists.
    let libc_is_ready = !unsafe { environ }.is_null();
    if libc_is_ready && !STARTED.swap(true, Ordering::Relaxed) {
        hooks::resolve_all();
        if !bind::is_second_copy() {
            shielded(|| aside(start));
        }
    }
    bind::rescan(bind::Occasion::BeforeConstructors);
}

fn start() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let line =
            format!("stopped recording after an internal error at {place}; please report it");
        aside(|| stderr::say(&line));
    }));
    stderr::remember();
    OWNER.enlist();
    OWNER.store(sys::pid(), Ordering::Relaxed);
    guard::STOPPED.enlist();
    guard::MISSED_A_CALL.enlist();
    sys::heap::LISTS.enlist();
    bind::enlist();
    record::enlist();

    let options = Options::read(|name| std::env::var_os(name));
    for complaint in &options.complaints {
        notes::add(Warning::BAD_OPTION, complaint);
        // Without its library the run may have no GPU call, and so no report to say why.
        if complaint.starts_with(options::LIBRARY) {
            stderr::say(complaint);
        }
    }
    let directory = std::env::current_dir().unwrap_or_default();
    let folder = options.out.as_ref().map_or_else(|| directory.clone(), |out| directory.join(out));
    SETTINGS.get_or_init(|| Settings { options, directory, folder });

    // SAFETY: the handlers are plain functions of a library that is never unloaded. Registered
    // this early and for no module, the exit handler runs after every destructor.
    unsafe {
        __register_atfork(0, 0, in_forked_child, null_mut());
        __cxa_atexit(finish::at_exit, null_mut(), null_mut());
    }
    hear_of_exit_first();
}

/// The main thread's `thread_local` destructors are the first thing that `exit` runs.
fn hear_of_exit_first() {
    type Register = extern "C" fn(extern "C" fn(*mut c_void), *mut c_void, *const c_void) -> i32;
    extern "C" fn exit_begins(_: *mut c_void) {
        if !record::ledger::is_own() {
            return;
        }
        if record::ledger::exists() {
            shielded(|| aside(record::totals::sample_at_end));
        }
        record::ledger::mark_exiting();
    }
    if let Some(address) = hooks::in_libc(c"__cxa_thread_atexit_impl") {
        // SAFETY: that is the function's signature in every glibc that has it.
        let register = unsafe { std::mem::transmute::<usize, Register>(address) };
        register(exit_begins, null_mut(), (&raw const SETTINGS).cast());
    }
}

extern "C" fn in_forked_child() {
    let kernel_has_wiped = owner().is_none();
    if !kernel_has_wiped {
        sys::wipe_again();
        guard::local().thread.set(null_mut());
        guard::local().charging.set(false);
    }
    OWNER.store(sys::pid(), Ordering::Relaxed);
}
