//! malloc and its family. The program keeps its own allocator, and its blocks get no headers.

use super::export::exports;
use crate::arch::{Frame, UNOBSERVED_CALLERS};
use crate::bind::{Export, landmarks};
use crate::record::host::{self, Detached};
use crate::record::{ledger, outside, sampling};
use crate::sys::fork::UntilFork;
use crate::sys::{local, shielded};
use std::sync::atomic::Ordering::Relaxed;

exports! {
    malloc: sample first(sample_is_due, allocated);
    calloc: sample product(sample_is_due, allocated_array);
    valloc: sample first(sample_is_due, allocated);
    pvalloc: sample first(sample_is_due, allocated);
    memalign: sample second(sample_is_due, allocated_aligned);
    aligned_alloc: sample second(sample_is_due, allocated_aligned);
    posix_memalign: sample third(sample_is_due, allocated_into);
    realloc: surround(resizing, resized);
}

extern "C" fn sample_is_due(frame: &mut Frame) -> bool {
    sampling::pass_marks() && may_sample(frame)
}

/// For a hook that is always entered: whether it has anything to do for a block of this size.
pub(super) fn is_wanted(frame: &Frame, size: usize) -> bool {
    local().charging.get() || (sampling::count_down(size) && may_sample(frame))
}

/// Forgets the sample if not.
fn may_sample(frame: &Frame) -> bool {
    let [start, length] = UNOBSERVED_CALLERS.each_ref().map(|word| word.load(Relaxed));
    let may = ledger::exists() && frame.caller().ip.wrapping_sub(start) >= length;
    if !may {
        local().marks.set(0);
    }
    may
}

#[inline(never)]
pub(super) fn track(frame: &Frame, block: usize, size: usize) {
    let estimate = sampling::take_estimate(size).filter(|_| !local().charging.get());
    if block != 0 && landmarks().is_some_and(|known| known.allocator_is_hooked) {
        shielded(|| match estimate {
            Some(estimate) => outside::sampled(block, estimate, frame.caller()),
            None => host::allocated(block, size, frame.caller()),
        });
    }
}

pub(super) extern "C" fn allocated(frame: &mut Frame) {
    track(frame, frame.result, frame.args[0]);
}

extern "C" fn allocated_array(frame: &mut Frame) {
    track(frame, frame.result, frame.args[0].wrapping_mul(frame.args[1]));
}

extern "C" fn allocated_aligned(frame: &mut Frame) {
    track(frame, frame.result, frame.args[1]);
}

extern "C" fn allocated_into(frame: &mut Frame) {
    // SAFETY: if posix_memalign succeeded, it has just stored the block's address there.
    let block =
        (frame.result as i32 == 0).then(|| unsafe { (frame.args[0] as *const usize).read() });
    track(frame, block.unwrap_or(0), frame.args[2]);
}

/// The old block leaves the tables first: another thread may be given its address at once.
pub(super) extern "C" fn resizing(frame: &mut Frame) -> bool {
    begin_resizing(frame, frame.args[1])
}

pub(super) fn begin_resizing(frame: &mut Frame, size: usize) -> bool {
    let block = frame.args[0];
    let detach = || shielded(|| host::detach(block).map(UntilFork::new));
    let old = if host::may_be_tracked(block) { detach() } else { None };
    frame.stash(old);
    old.is_some() || is_wanted(frame, size)
}

pub(super) extern "C" fn resized(frame: &mut Frame) {
    finish_resizing(frame, frame.args[1]);
}

pub(super) fn finish_resizing(frame: &mut Frame, size: usize) {
    // SAFETY: `resizing` stashed it.
    match *unsafe { frame.stashed::<Option<UntilFork<Detached>>>() } {
        None => track(frame, frame.result, size),
        Some(old) => drop(shielded(|| match frame.result {
            0 if size > 0 => host::reattach(old.get()?, frame.args[0], None, frame.caller()),
            0 => host::discard(old.get()?, frame.caller().ip),
            block => host::reattach(old.get()?, block, Some(size), frame.caller()),
        })),
    }
}

pub(super) static FREE: Export = Export::new(
    "free",
    // SAFETY: an export's function is only ever taken for its address.
    unsafe { std::mem::transmute::<extern "C" fn(usize), unsafe extern "C" fn()>(free) },
    (None, None),
);

/// It has a way in of its own, being the one hook that must look at every call. Both ways out are
/// jumps, so the return address is still the program's.
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn free(block: usize) {
    let next = FREE.hook.next();
    if next == 0 || host::may_be_tracked(block) {
        return free_tracked(block);
    }
    free_with(next, block);
}

#[unsafe(naked)]
extern "C" fn free_tracked(block: usize) {
    crate::arch::entry::with_return_address!(freeing_tracked)
}

#[inline(never)]
extern "C" fn freeing_tracked(block: usize, caller: usize) {
    if FREE.hook.next() == 0 {
        FREE.resolve();
    }
    shielded(|| host::freed(block, crate::arch::code_address(caller)));
    free_with(FREE.hook.next(), block);
}

#[inline(always)]
fn free_with(next: usize, block: usize) {
    // SAFETY: the hook has been resolved, to the next `free`.
    unsafe { std::mem::transmute::<usize, extern "C" fn(usize)>(next)(block) }
}
