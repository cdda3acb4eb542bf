//! A libc function that the shim exports, and where it goes on to.

use crate::arch::{After, Before, Hook};
use crate::elf;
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
    /// The shim's own function.
    pub function: unsafe extern "C" fn(),
    handlers: (Option<Before>, Option<After>),
}

extern "C" fn not_implemented() -> isize {
    // SAFETY: it is this thread's errno.
    unsafe { *libc::__errno_location() = libc::ENOSYS };
    -1
}

impl Export {
    pub const fn new(
        name: &'static str,
        function: unsafe extern "C" fn(),
        handlers: (Option<Before>, Option<After>),
    ) -> Self {
        extern "C" fn resolve(hook: *const Hook) {
            // SAFETY: only an export's hook has this resolver, and it is the export's first field.
            unsafe { &*hook.cast::<Export>() }.resolve();
        }
        Self { hook: Hook::resolved_by(resolve), name, function, handlers }
    }

    pub fn resolve(&self) {
        // A program that finds `_Fork` here, under a glibc before 2.34, would have used `fork`.
        let older = || elf::next_function("fork").filter(|_| self.name == "_Fork");
        let next = elf::next_function(self.name).or_else(older);
        self.hook.set_handlers(self.handlers.0, self.handlers.1);
        self.hook
            .next
            .store(next.unwrap_or(not_implemented as *const () as usize), Ordering::Release);
    }
}
