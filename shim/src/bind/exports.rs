//! A libc function that the shim exports, and where it goes on to.

use crate::arch::{After, Before, Frame, Hook};
use crate::elf::{self, Dynamic, Segments, Writer};
use std::sync::atomic::Ordering;

/// Before glibc 2.34, `dlsym`, `pthread_create` and `shm_open` each have a library of their own.
/// Naming a neighbour of each makes the linker list it, so that the hook has somewhere to go on to.
#[used]
static mut NEIGHBOURS: [*const (); 3] =
    [libc::dlerror as *const (), libc::pthread_kill as *const (), libc::shm_unlink as *const ()];

#[repr(C)]
pub struct Export {
    pub hook: Hook,
    pub name: &'static str,
    handlers: (Option<Before>, Option<After>),
}

extern "C" fn not_implemented() -> isize {
    // SAFETY: it is this thread's errno.
    unsafe { *libc::__errno_location() = libc::ENOSYS };
    -1
}

extern "C" fn pass_on(_: &mut Frame) -> bool {
    false
}

impl Export {
    pub const fn new(name: &'static str, handlers: (Option<Before>, Option<After>)) -> Self {
        extern "C" fn resolve(hook: *const Hook) {
            // SAFETY: only an export's hook has this resolver, and it is the export's first field.
            unsafe { &*hook.cast::<Export>() }.resolve();
        }
        Self { hook: Hook::resolved_by(resolve), name, handlers }
    }

    pub fn resolve(&self) {
        // A program that finds `_Fork` here, under a glibc before 2.34, would have used `fork`.
        let older = || elf::next_function("fork").filter(|_| self.name == "_Fork");
        let next = elf::next_function(self.name).or_else(older);
        // C leaves the value of success open, and TinyCThread's is 1. A library that has its own
        // `thrd_create` calls `pthread_create`, which is seen.
        if self.name == "thrd_create" && next != elf::in_libc(c"thrd_create") {
            self.hook.set_handlers(Some(pass_on), None);
        } else {
            self.hook.set_handlers(self.handlers.0, self.handlers.1);
        }
        self.hook
            .next
            .store(next.unwrap_or(not_implemented as *const () as usize), Ordering::Release);
    }

    /// Whether it has been resolved, and has a function to go on to.
    pub fn is_implemented(&self) -> bool {
        ![0, not_implemented as *const () as usize].contains(&self.hook.next())
    }

    /// Hides it from the loader. Where an old glibc lacks a function, a library that is loaded
    /// later may bring its own, or look for it and do without.
    pub(super) fn withdraw(&self, shim: &Dynamic) -> Option<()> {
        let place = &raw const shim.find(self.name.as_bytes())?.raw.st_value as usize;
        // SAFETY: it is a word of the shim's symbol table, and the loader passes over a value of 0.
        unsafe { Writer::new(Segments::of(shim.map)?).write(place, 0) }
    }
}
