//! The libc functions that the shim exports, and where each of them goes on to.
//!
//! Each is a few instructions of assembly and one row of an [`exports!`] table.

/// Exports functions that enter through `observe(after)` or `surround(before, after)`, as
/// [`crate::arch::entry`] describes, and lists them in `EXPORTS`.
macro_rules! exports {
    ($($name:ident: $entry:ident($($handler:path),*);)*) => {
        $(pub(super) mod $name {
            pub static HOOK: $crate::arch::Hook = $crate::arch::Hook::empty();

            #[cfg_attr(not(test), unsafe(no_mangle))]
            #[unsafe(naked)]
            pub unsafe extern "C" fn $name() {
                $crate::arch::entry::hook_body!(HOOK, $entry)
            }
        })*

        pub(super) static EXPORTS: &[$crate::hooks::Export] = &[$($crate::hooks::Export {
            name: stringify!($name),
            hook: &$name::HOOK,
            address: || $name::$name as *const () as usize,
            handlers: exports!(@ $entry $($handler),*),
        }),*];
    };
    (@ observe $after:path) => { (None, Some($after)) };
    (@ surround $before:path) => { (Some($before), None) };
    (@ surround $before:path, $after:path) => { (Some($before), Some($after)) };
}

mod allocator;
mod allocator_extras;
mod descriptors;
mod jumps;
mod loader;
mod mappings;
mod threads;

pub use allocator::stop_tracking_host_memory;
pub use allocator_extras::allocator_routes;
pub use loader::real_dlsym;

use crate::arch::{After, Before, Hook};
use crate::bind::{is_shim, is_this_shim};
use crate::elf::{self, Dynamic};
use std::ffi::CStr;
use std::sync::atomic::Ordering;

/// Before glibc 2.34, `dlsym`, `pthread_create` and `shm_open` each have a library of their own.
/// Naming a neighbour of each makes the linker list it, so that the hook has somewhere to go on to.
#[used]
static mut NEIGHBOURS: [*const (); 3] =
    [libc::dlerror as *const (), libc::pthread_join as *const (), libc::shm_unlink as *const ()];

pub struct Export {
    pub name: &'static str,
    pub hook: &'static Hook,
    /// The shim's own function.
    pub address: fn() -> usize,
    handlers: (Option<Before>, Option<After>),
}

pub fn exports() -> impl Iterator<Item = &'static Export> {
    static TABLES: [&[Export]; 7] = [
        allocator::EXPORTS,
        allocator::FREE,
        descriptors::EXPORTS,
        jumps::EXPORTS,
        loader::EXPORTS,
        mappings::EXPORTS,
        threads::EXPORTS,
    ];
    TABLES.iter().copied().flatten()
}

/// Whether a module is one of glibc's own.
pub fn is_glibc(dynamic: &Dynamic) -> bool {
    let soname = dynamic.soname().unwrap_or_default().to_bytes();
    ["libc.so", "libpthread.so", "libdl.so", "librt.so", "ld-linux"]
        .iter()
        .any(|name| soname.starts_with(name.as_bytes()))
}

fn loaded<'a>() -> impl Iterator<Item = Dynamic<'a>> + Clone {
    // SAFETY: the searches here are made at start-up, when nothing can be unloaded yet, or under
    // the loader's lock.
    unsafe { elf::modules() }.filter_map(Dynamic::of)
}

/// One of glibc's own functions, whoever else defines it.
pub fn in_libc(name: &CStr) -> Option<usize> {
    loaded().filter(is_glibc).find_map(|dynamic| dynamic.function(name.to_bytes()))
}

extern "C" fn not_implemented() -> isize {
    // SAFETY: it is this thread's errno.
    unsafe { *libc::__errno_location() = libc::ENOSYS };
    -1
}

impl Export {
    /// What `dlsym(RTLD_NEXT)` would find, without its malloc. A second copy of the shim is passed over.
    fn resolve(&self) {
        let later = loaded().skip_while(|dynamic| !is_this_shim(dynamic.map));
        let mut others = later.chain(loaded().filter(is_glibc)).filter(|dynamic| !is_shim(dynamic));
        let next = others.find_map(|dynamic| dynamic.function(self.name.as_bytes()));
        self.hook.set_handlers(self.handlers.0, self.handlers.1);
        self.hook
            .next
            .store(next.unwrap_or(not_implemented as *const () as usize), Ordering::Release);
    }
}

/// For a hook that is reached before start-up.
pub extern "C" fn resolve(hook: &Hook) {
    exports().filter(|export| std::ptr::eq(export.hook, hook)).for_each(Export::resolve);
}

pub fn resolve_all() {
    exports().filter(|export| export.hook.next() == 0).for_each(Export::resolve);
}
