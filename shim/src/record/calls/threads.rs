//! Who may use a thread's record: the thread itself, and at exit the one that exits.

use super::thread::Thread;
use crate::record::heap::nursery::MAX_OWNERS;
use crate::record::ledger;
use crate::record::sites::Deallocator;
use crate::sys::biased::Biased;
use crate::sys::reentry::{self, flagged};
use crate::sys::{self, Lock, PerProcess, guarded, local, on_side_stack, pages, status};
use gputrack_ledger::Event;
use gputrack_report::Warning;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// It has a mapping of its own, which stays for good.
type Record = Biased<Thread>;

#[derive(Default)]
pub struct Records {
    /// Those of threads that have ended.
    idle: Vec<&'static Record>,
    all: Vec<&'static Record>,
    /// How many have been given out.
    numbers: usize,
}

pub(crate) static RECORDS: PerProcess<Lock<Records>> = PerProcess::new();
static EXIT_KEY: AtomicU32 = AtomicU32::new(u32::MAX);

#[inline(always)]
fn own() -> Option<&'static Record> {
    // SAFETY: it is null, or was a static reference.
    unsafe { local().record.get().cast::<Record>().as_ref() }
}

/// Lends this thread its record. None if it has none or is using it already, or recording is over.
#[inline(always)]
pub fn with<T>(work: impl FnOnce(&mut Thread) -> Option<T>) -> Option<T> {
    // SAFETY: no other thread has it, until this one hands it on through the pool.
    unsafe {
        own()?.as_owner(
            status::is_open,
            #[inline(always)]
            |thread| work(thread.with_pending_call()),
        )
    }
}

/// The same from outside the shim, with only the re-entry guard's flag. `work` must not panic.
#[inline(always)]
pub fn with_flagged<T>(work: impl FnOnce(&mut Thread) -> Option<T>) -> Option<T> {
    flagged(
        #[inline(always)]
        || with(work),
    )
}

/// [`with`], and a new record where the thread has none.
#[inline(always)]
pub fn with_or_new<T>(work: impl FnOnce(&mut Thread) -> Option<T>) -> Option<T> {
    if own().is_none() {
        on_side_stack(assign_record)??;
    }
    with(work)
}

/// This thread, as it gives something back from the code at `caller`.
#[inline]
pub fn deallocator(caller: usize) -> Deallocator {
    with(|thread| Some(Deallocator::new(thread.contexts.last(), caller)))
        .unwrap_or_else(|| Deallocator::new(None, caller))
}

fn assign_record() -> Option<()> {
    let idle = RECORDS.lock()?.idle.pop();
    let (record, number) = idle.map(|record| (record, 0)).or_else(add_record)?;
    let address = std::ptr::from_ref(record);
    local().record.set(address.cast());
    // SAFETY: an invalid key is refused, and the value is only there to be other than null.
    unsafe { libc::pthread_setspecific(EXIT_KEY.load(Relaxed), address.cast()) };
    let stack = sys::thread_stack::own().unwrap_or_default();
    with(|thread| {
        // SAFETY: libc has just said that it is this thread's stack.
        unsafe { thread.begin(number, stack) };
        Some(())
    })
}

/// A new record, and its number. No lock is held while it is mapped, which can take long.
fn add_record() -> Option<(&'static Record, u16)> {
    let number = RECORDS.lock().map(|mut records| {
        records.numbers = (records.numbers + 1).min(MAX_OWNERS);
        records.numbers
    })?;
    if number == MAX_OWNERS {
        let message = "too many threads were in GPU calls at once; some were not recorded";
        ledger::note(Warning::INCOMPLETE, message);
        return None;
    }
    let Some(mapping) = pages::map(size_of::<Record>()) else {
        status::stop(Event::OutOfMemory);
        return None;
    };
    // SAFETY: the mapping is never removed, and zero is a valid record.
    let record = unsafe { mapping.cast().as_ref() };
    RECORDS.lock()?.all.push(record);
    Some((record, number as u16))
}

pub(crate) fn hear_of_their_ends() {
    let mut key = 0;
    // SAFETY: `ended` is a plain function of a library that is never unloaded.
    if unsafe { libc::pthread_key_create(&mut key, Some(ended)) } == 0 {
        EXIT_KEY.store(key, Relaxed);
    }
}

extern "C" fn ended(_: *mut c_void) {
    // Frames that have nothing to drop are unwound without notice.
    reentry::stop_if_interrupted();
    guarded(|| {
        let record = own()?;
        with(|thread| {
            thread.end();
            Some(())
        })?;
        local().record.set(std::ptr::null());
        RECORDS.lock().map(|mut records| records.idle.push(record))
    });
}

/// Records what this thread's call has kept so far, and [`close`]s. `visit` hears whether a record is
/// this thread's own.
pub fn flush_and_close(mut visit: impl FnMut(&Thread, bool)) {
    let own = with(|thread| {
        thread.notice_jump();
        thread.record_survivors();
        Some(thread.nursery.owner)
    });
    close(|thread| visit(thread, own == Some(thread.nursery.owner)));
}

/// Lets no thread begin anything more, waits for what is under way, and visits every record.
pub fn close(mut visit: impl FnMut(&mut Thread)) {
    let is_first = status::close();
    let all = RECORDS.lock().map(|records| records.all.clone()).unwrap_or_default();
    if all.len() > usize::from(own().is_some()) {
        sys::sync::heavy_fence();
    }
    for record in all.into_iter().filter(|_| is_first) {
        if record.is_idle() || sys::wait_until(|| record.is_idle()).is_some() {
            // SAFETY: this thread closed the recording, and has seen the owner outside since.
            unsafe { record.as_revoker(&mut visit) };
        }
    }
}
