//! Whether the process is being recorded, in one word that each way into the shim reads.
//!
//! Nothing here takes a lock or memory, so it can be called from anywhere.

use super::local::local;
use crate::arch::MAX_PAGE;
use gputrack_ledger::Event;
use rustix::mm::{Advice, madvise};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

/// The padding keeps other statics off the words' page, which the kernel zeroes in a child.
#[repr(C, align(8))]
struct Page {
    before: [u8; MAX_PAGE],
    /// One of the next two, or else the number of forks plus 1, with any of the two flags.
    word: AtomicU32,
    /// The same while plain calls may take the trampoline's fast path, and else 0.
    gate: AtomicU32,
    after: [u8; MAX_PAGE],
}

const FORKED: u32 = 0;
const RESTARTING: u32 = u32::MAX;
/// The process is exiting: what is under way may finish, and nothing may begin.
const CLOSING: u32 = 1 << 30;
const STOPPED: u32 = 1 << 31;

static PAGE: Page = Page {
    before: [0; MAX_PAGE],
    word: AtomicU32::new(FORKED),
    gate: AtomicU32::new(0),
    after: [0; MAX_PAGE],
};
static IS_FAST_PATH_BARRED: AtomicBool = AtomicBool::new(false);
static STARTS: AtomicU32 = AtomicU32::new(0);
/// Set when some lock may never be released.
static HOPELESS: AtomicBool = AtomicBool::new(false);
static EVENTS: AtomicU32 = AtomicU32::new(0);
static EVENTS_IN_LEDGER: AtomicPtr<AtomicU32> = AtomicPtr::new(null_mut());

/// Asks the kernel to tell of forks that run no handler. Those before 4.14 can't.
pub fn hear_of_forks() {
    let page = &raw const PAGE.word as usize & !(MAX_PAGE - 1);
    // SAFETY: the page holds only the words and their padding, for which zero is valid.
    let _ = unsafe { madvise(page as *mut _, MAX_PAGE, Advice::LinuxWipeOnFork) };
}

/// Whether this thread may begin to record something, and its variables are of this process.
#[inline(always)]
pub fn is_open() -> bool {
    PAGE.word.load(Relaxed) == stamp()
}

/// It tells this process from those that it was forked from. It is never 0.
#[inline(always)]
pub fn stamp() -> u32 {
    local().forks.get() + 1
}

pub fn gate() -> &'static AtomicU32 {
    &PAGE.gate
}

/// From now on, in forked children too, the start of every call needs the shim's attention.
pub fn bar_fast_path() {
    IS_FAST_PATH_BARRED.store(true, SeqCst);
    PAGE.gate.store(0, SeqCst);
}

/// Whether what is under way may still be written.
#[inline(always)]
pub fn is_recording() -> bool {
    (1..STOPPED).contains(&PAGE.word.load(Relaxed))
}

/// Whether the shim's state is still that of the process that this one was forked from.
pub fn is_forked() -> bool {
    PAGE.word.load(Acquire) == FORKED
}

pub(super) fn mark_forked() {
    PAGE.gate.store(0, SeqCst);
    PAGE.word.store(FORKED, SeqCst);
}

/// In a forked child, has one thread run `clear`. Gives the number of forks since the first process.
pub(super) fn restart_if_forked(clear: impl FnOnce()) -> u32 {
    if is_forked() && PAGE.word.compare_exchange(FORKED, RESTARTING, SeqCst, SeqCst).is_ok() {
        HOPELESS.store(false, Relaxed);
        EVENTS.store(0, Relaxed);
        EVENTS_IN_LEDGER.store(null_mut(), Relaxed);
        clear();
        let stamp = STARTS.fetch_add(1, Relaxed) + 1;
        PAGE.gate.store(stamp, SeqCst);
        if IS_FAST_PATH_BARRED.load(SeqCst) {
            bar_fast_path();
        }
        PAGE.word.store(stamp, Release);
    }
    while PAGE.word.load(Acquire) == RESTARTING {
        super::sync::pause(super::sync::ROUNDS_SPINNING);
    }
    STARTS.load(Relaxed) - 1
}

fn set_flag(flag: u32) -> bool {
    let set = |word| (word != FORKED && word & flag == 0).then_some(word | flag);
    PAGE.gate.store(0, SeqCst);
    PAGE.word.fetch_update(SeqCst, SeqCst, set).is_ok()
}

/// True for the one thread that does it.
pub fn close() -> bool {
    set_flag(CLOSING)
}

pub fn end() {
    set_flag(STOPPED);
}

/// Ends recording before its time.
#[cold]
pub fn stop(reason: Event) {
    if set_flag(STOPPED) {
        note(reason);
    }
}

#[cold]
pub fn note(event: Event) {
    if !is_forked() {
        EVENTS.fetch_or(event.bit(), SeqCst);
        // SAFETY: it is null, or was a static reference.
        let in_ledger = unsafe { EVENTS_IN_LEDGER.load(SeqCst).as_ref() };
        in_ledger.map(|events| events.fetch_or(event.bit(), SeqCst));
    }
}

/// Puts the events so far, and all later ones, in the ledger's header.
pub fn note_events_in(header: &'static AtomicU32) {
    EVENTS_IN_LEDGER.store(std::ptr::from_ref(header).cast_mut(), SeqCst);
    header.fetch_or(EVENTS.load(SeqCst), SeqCst);
}

/// From now on, a lock that stays taken is refused instead of waited for.
pub fn give_up_waiting() {
    HOPELESS.store(true, Relaxed);
}

/// A forked child has none of the threads that hold its locks.
pub(super) fn is_waiting_hopeless() -> bool {
    HOPELESS.load(Relaxed) || is_forked()
}
