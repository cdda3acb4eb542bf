//! Start-up, which joins the layers. It is cheap, since most processes that inherit `LD_PRELOAD`
//! never touch a GPU.

use crate::bind::{self, Callbacks};
use crate::record;
use crate::record::calls::{call, loads};
use crate::sys::{self, fork, guarded, on_side_stack, status, stderr};
use crate::{arch, attach, elf, finish, hooks, notes, python, settings, trace};
use gputrack_ledger::options;
use gputrack_report::Warning;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static CALLBACKS: Callbacks = Callbacks {
    enter: call::enter,
    leave: call::leave,
    begin_load: loads::begin,
    end_load: loads::end,
    is_in_call: loads::is_in_call,
    activated: record::activate,
    modules_changed: loads::modules_changed,
    scanned: python::find,
    adopted: hooks::adopt,
    exports: hooks::EXPORTS,
    router: hooks::router,
};

static TRACING: Callbacks = Callbacks { enter: trace::ENTER, leave: trace::leave, ..CALLBACKS };

type Handler = extern "C" fn(*mut c_void);

unsafe extern "C" {
    static environ: *const *const u8;
    fn on_exit(handler: extern "C" fn(i32, *mut c_void), argument: *mut c_void) -> i32;
    fn __cxa_atexit(run: Handler, data: *mut c_void, module: *mut c_void) -> i32;
    fn __register_atfork(
        prepare: extern "C" fn(),
        parent: extern "C" fn(),
        child: extern "C" fn(),
        module: *mut c_void,
    ) -> i32;
}

/// For where the program has its own `__gmon_start__`, as under `-pg`.
#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = before_constructors;

/// A module's `_init` calls this, if anyone defines it, between relocation and its constructors.
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn __gmon_start__() {
    before_constructors();
}

#[inline(never)]
extern "C" fn before_constructors() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    // SAFETY: libc sets it once, before any thread exists.
    let libc_is_ready = !unsafe { environ }.is_null();
    if libc_is_ready && !STARTED.swap(true, Relaxed) {
        elf::note_if_attached();
        let unresolved = CALLBACKS.exports().filter(|export| export.hook.next() == 0);
        unresolved.for_each(|export| export.resolve());
        if !elf::is_second_copy() {
            guarded(|| on_side_stack(start));
        }
        if elf::is_attached() {
            bind::rescan(bind::Occasion::Later);
        }
    }
    bind::rescan(bind::Occasion::BeforeConstructors);
}

fn start() {
    std::panic::set_hook(Box::new(|panic| {
        // What a child finishes of its parent's work is thrown away in any case.
        if !status::is_forked() {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            let line =
                format!("stopped recording after an internal error at {place}; please report it");
            on_side_stack(|| stderr::say(&line));
        }
    }));
    if let Some(function) = elf::in_libc(c"clock_gettime") {
        // SAFETY: libc is never unloaded.
        unsafe { sys::clock::read_with(function) };
    }
    let_unwinding_pass();
    stderr::remember();
    if !elf::is_attached() {
        sys::thread_stack::note_main_thread();
    } else {
        attach::warn();
    }
    status::hear_of_forks();
    fork::claim_ownership();
    sys::heap::LISTS.register();
    sys::held_files::LOCK.register();
    arch::PERSONALITY.store(call::personality as *const () as usize, Relaxed);
    bind::start(if trace::start() { &TRACING } else { &CALLBACKS });

    for complaint in &settings::read().options.complaints {
        notes::add(Warning::BAD_OPTION, complaint);
        // Without its library the run may have no GPU call, and so no report to say why.
        if complaint.starts_with(options::LIBRARY) {
            stderr::say(complaint);
        }
    }

    // SAFETY: the handlers are plain functions of a library that is never unloaded. Registered
    // this early and for no module, the exit handler runs after every destructor.
    unsafe {
        __register_atfork(fork::before, fork::in_parent, fork::in_child, null_mut());
        __cxa_atexit(finish::at_exit, null_mut(), null_mut());
        on_exit(finish::note_status, null_mut());
    }
    if elf::is_attached() {
        // SAFETY: as above. Being the latest, it runs first.
        unsafe { __cxa_atexit(finish::exit_begins, null_mut(), null_mut()) };
    // The main thread's `thread_local` destructors are the first thing that `exit` runs.
    } else if let Some(address) = elf::in_libc(c"__cxa_thread_atexit_impl") {
        type Register = extern "C" fn(Handler, *mut c_void, *const c_void) -> i32;
        // SAFETY: that is the function's signature in every glibc that has it.
        let register = unsafe { std::mem::transmute::<usize, Register>(address) };
        register(finish::exit_begins, null_mut(), (&raw const CALLBACKS).cast());
    }
}

fn let_unwinding_pass() -> Option<()> {
    let (word, routine) = sys::foreign_unwinding::replacement();
    // SAFETY: the word is the shim's own, and the new routine does the same for a panic.
    unsafe { elf::Writer::new(elf::Segments::of(elf::this_shim()?.map)?).write(word, routine) }
}
