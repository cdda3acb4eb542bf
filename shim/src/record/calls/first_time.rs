//! Whether a call is the first to do its work, by the arguments that say what that is.
//!
//! It is asked only when a call keeps something, so other calls pay nothing.

use super::context::Context;
use crate::arch::Frame;
use crate::record::sites::call_path::hash;
use crate::sys::pages::Reader;
use crate::sys::{Local, Lock, PerProcess, local};
use gputrack_apis::Work;
use gputrack_ledger::MAX_SOURCES;
use gputrack_ledger::SourceId;
use gputrack_report::Kind;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// Beyond this, all work is taken for a repeat.
const MOST_SEEN: usize = 1 << 16;

/// Enough to reach past a header, and less than the smallest useful module has.
const IMAGE_BYTES: usize = 256;

#[derive(bytemuck::Zeroable)]
pub struct Seen {
    by_source: [AtomicPtr<Work>; MAX_SOURCES],
    /// A hash of each piece of work, and the call that was the first to keep something for it.
    first_calls: Lock<FxHashMap<u64, u32>>,
}

pub static SEEN: PerProcess<Seen> = PerProcess::new();

pub fn add_source(source: SourceId, api: &str) {
    if let Some(work) = Work::of(api) {
        SEEN.by_source[source.index()].store(std::ptr::from_ref(work).cast_mut(), Relaxed);
    }
}

#[inline(always)]
pub fn is_first_time(context: &Context) -> bool {
    // SAFETY: it is null, or was a static reference.
    let work =
        unsafe { SEEN.by_source[context.source.index() % MAX_SOURCES].load(Relaxed).as_ref() };
    work.is_some_and(|&work| context.kind == Kind::Call && once_for_a_call(work, context))
}

#[inline(never)]
fn once_for_a_call(work: Work, context: &Context) -> bool {
    let Local { asked_in_call, is_first_time, .. } = local();
    if asked_in_call.replace(context.serial) != context.serial {
        is_first_time.set(look_up(work, context) == Some(true));
    }
    is_first_time.get()
}

fn look_up(work: Work, context: &Context) -> Option<bool> {
    // The frame of a call that was jumped out of may be gone.
    let memory = Reader::default();
    let word = |position| memory.read::<usize>(Frame::argument_at(context.base, position));
    let integer = |position| word(position).map(|word| word as u32);
    let mut integers = [0; 5];
    match work {
        Work::Kernel(position) => {
            integers[..2].copy_from_slice(&bytemuck::cast::<_, [u32; 2]>(word(position)?))
        }
        Work::Device(position) => integers[0] = integer(position)?,
        Work::Sizes(first, last) => {
            for (place, position) in integers.iter_mut().zip(first..=last) {
                *place = integer(position)?;
            }
        }
        Work::Image(position) => {
            let image = hash(memory.read::<[u8; IMAGE_BYTES]>(word(position)?)?);
            integers[..2].copy_from_slice(&bytemuck::cast::<_, [u32; 2]>(image));
        }
        Work::Lengths(rank) => {
            for (index, place) in integers.iter_mut().enumerate().take(integer(rank)? as usize) {
                *place = memory.read(word(rank + 1)?.wrapping_add(4 * index))?;
            }
        }
    }
    let (key, mut seen) = (hash((context.source, integers)), SEEN.first_calls.lock()?);
    if seen.len() < MOST_SEEN && seen.try_reserve(1).is_ok() {
        seen.entry(key).or_insert(context.serial);
    }
    Some(seen.get(&key) == Some(&context.serial))
}
