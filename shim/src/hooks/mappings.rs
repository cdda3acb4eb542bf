//! mmap, mremap and munmap.

use super::export::exports;
use crate::arch::Frame;
use crate::python;
use crate::record::ledger;
use crate::record::live_sets::reservations;
use crate::record::system::mappings;
use crate::sys::{guarded, local};
use std::ops::Range;

exports! {
    mmap: surround(mapping, mapped);
    mmap64: surround(mapping, mapped);
    munmap: surround(unmapping);
    mremap: surround(remapping, remapped);
}

/// Inaccessible mappings from this size on are reserved address space, and not memory.
const RESERVATION: usize = 64 << 20;

/// Outside GPU calls, smaller mappings are not recorded. It is the size of Python's smallest arenas.
const LARGE: usize = 256 << 10;

const FAILED: usize = usize::MAX;

fn range(start: usize, length: usize) -> Range<usize> {
    start..start.saturating_add(length)
}

/// The allocator's own mappings are counted already, as the blocks in them.
fn is_allocators(frame: &Frame) -> bool {
    crate::bind::landmarks().is_none_or(|known| {
        known.allocator != known.program && known.allocator.contains(&frame.caller().ip)
    })
}

/// Whether it asks for much memory, as opposed to a file, a stack or address space.
fn is_large_memory(frame: &Frame) -> bool {
    let [_, length, protection, flags, ..] = frame.args;
    let kind = flags as i32 & (libc::MAP_ANONYMOUS | libc::MAP_STACK | libc::MAP_NORESERVE);
    length >= LARGE && protection as i32 & libc::PROT_WRITE != 0 && kind == libc::MAP_ANONYMOUS
}

extern "C" fn mapping(frame: &mut Frame) -> bool {
    let may_replace = frame.args[3] as i32 & libc::MAP_FIXED != 0 && mappings::any_tracked();
    local().in_context.get() || may_replace || (is_large_memory(frame) && ledger::exists())
}

extern "C" fn mapped(frame: &mut Frame) {
    let [wanted, length, protection, flags, ..] = frame.args;
    if frame.result == FAILED || is_allocators(frame) {
        return;
    }
    // An inaccessible mapping over another is how memory is given back to a reservation.
    let reserves = protection as i32 == libc::PROT_NONE
        && (length >= RESERVATION || flags as i32 & libc::MAP_FIXED != 0);
    guarded(|| {
        mappings::forget(range(frame.result, length), frame.caller().ip);
        if reserves {
            let is_for_device = wanted == 0 && length >= reservations::LARGE;
            return is_for_device.then(|| reservations::note(length, frame.caller()))?;
        }
        let (range, caller) = (range(frame.result, length), frame.caller());
        mappings::note(range.clone(), caller)
            .or_else(|| is_large_memory(frame).then(|| mappings::note_outside(range, caller))?)
    });
}

extern "C" fn unmapping(frame: &mut Frame) -> bool {
    if mappings::any_tracked() && frame.args[0].is_multiple_of(crate::sys::pages::SMALL_PAGE) {
        guarded(|| mappings::forget(range(frame.args[0], frame.args[1]), frame.caller().ip));
    }
    if python::is_loaded() && ledger::exists() && !local().in_context.get() {
        guarded(|| python::arenas::keep_contents(frame.args[0], frame.args[1]));
    }
    false
}

extern "C" fn remapping(frame: &mut Frame) -> bool {
    (mappings::any_tracked() || local().in_context.get()) && !is_allocators(frame)
}

extern "C" fn remapped(frame: &mut Frame) {
    let [start, old_length, length, ..] = frame.args;
    if frame.result != FAILED {
        guarded(|| {
            mappings::moved(range(start, old_length), range(frame.result, length), frame.caller())
        });
    }
}
