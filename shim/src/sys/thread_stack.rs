//! Where a thread's own stack is.

use super::sandbox;
use std::ops::Range;
use std::sync::OnceLock;

static MAIN_THREAD: OnceLock<libc::pthread_t> = OnceLock::new();
static MAIN_STACK: OnceLock<Option<Range<usize>>> = OnceLock::new();

pub fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// To be called at start-up.
pub fn note_main_thread() {
    let _ = MAIN_THREAD.set(this_thread());
}

/// libc opens a file to find the main thread's. So it is asked while a library is being loaded, when
/// the loader opens files too.
pub fn find_main_stack() {
    let main = MAIN_THREAD.get().filter(|_| sandbox::allows_files());
    // SAFETY: the main thread's record is never freed.
    let _ = MAIN_STACK.set(main.and_then(|&main| unsafe { with_attributes(main, stack_in) }));
}

pub fn own() -> Option<Range<usize>> {
    if MAIN_THREAD.get() == Some(&this_thread()) {
        return MAIN_STACK.get()?.clone();
    }
    with_own_attributes(stack_in)
}

pub fn with_own_attributes<T>(look: fn(&libc::pthread_attr_t) -> T) -> Option<T> {
    // SAFETY: this thread is running.
    unsafe { with_attributes(this_thread(), look) }
}

/// # Safety
/// The thread's ID must still be valid.
unsafe fn with_attributes<T>(
    thread: libc::pthread_t,
    look: fn(&libc::pthread_attr_t) -> T,
) -> Option<T> {
    sandbox::allows(&[libc::SYS_sched_getaffinity]).then_some(())?;
    let mut attributes = std::mem::MaybeUninit::uninit();
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    unsafe {
        (libc::pthread_getattr_np(thread, attributes.as_mut_ptr()) == 0).then(|| {
            let seen = look(attributes.assume_init_ref());
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            seen
        })
    }
}

fn stack_in(attributes: &libc::pthread_attr_t) -> Range<usize> {
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: it only fills in those two.
    unsafe { libc::pthread_attr_getstack(attributes, &mut start, &mut size) };
    start as usize..start as usize + size
}
