//! Reads the context variable in which `gputrack.region` keeps a task's open regions.
//!
//! A context's variables are in a tree that is never changed, only replaced, and only by the thread
//! that runs in that context.

use super::interpreter::with_thread_state;
use crate::sys::pages::Reader;
use gputrack_ledger::DEEPEST_REGION;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

const WORD: usize = size_of::<usize>();
/// Each level of the tree takes so many bits of a variable's hash.
const BITS: usize = 5;
/// `PyThreadState` has its context within so many words.
const STATE_WORDS: usize = 48;

/// What the Python module says, while it runs in `context` with the variable set to `value`.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Sample {
    /// The size of `PyObject`.
    header: usize,
    /// The types of the tree's sparse and of its full nodes.
    bitmap_node: usize,
    array_node: usize,
    variable: usize,
    hash: usize,
    thread_state: usize,
    context: usize,
    value: usize,
}

struct Variable {
    sample: Sample,
    /// Where a thread's state has its context.
    offset: usize,
}

static VARIABLE: AtomicPtr<Variable> = AtomicPtr::new(null_mut());

impl Variable {
    fn value(&self, thread_state: usize, memory: &Reader) -> Option<usize> {
        let Sample { header, bitmap_node, array_node, variable, hash, .. } = self.sample;
        let word = |object: usize, offset| memory.read::<usize>(object.wrapping_add(offset));
        let hash = ((hash ^ hash >> 32) as u32).min(u32::MAX - 1);
        let tree = word(word(thread_state, self.offset).filter(|&at| at != 0)?, header + WORD)?;
        let mut node = word(tree, header)?;
        for shift in (0..32).step_by(BITS) {
            let index = (hash >> shift) as usize % (1 << BITS);
            let kind = word(node, header.wrapping_sub(WORD))?;
            if kind == array_node {
                node = word(node, header + WORD * index)?;
                continue;
            }
            let present: u32 = memory.read(node.wrapping_add(header + WORD))?;
            (kind == bitmap_node && present >> index & 1 != 0).then_some(())?;
            let before = (present & ((1 << index) - 1)).count_ones() as usize;
            let pair = header + 2 * WORD * (1 + before);
            match (word(node, pair)?, word(node, pair + WORD)?) {
                (0, child) => node = child,
                (key, value) => return (key == variable).then_some(value),
            }
        }
        None
    }
}

/// None if the sample's value is not where it is expected. It must run on the side stack.
pub fn follow_regions(sample: Sample) -> Option<()> {
    let memory = Reader::default();
    let has_context =
        |offset: &usize| memory.read(sample.thread_state + offset) == Some(sample.context);
    let offset = (0..STATE_WORDS).map(|words| words * WORD).find(has_context)?;
    let variable = Variable { sample, offset };
    (variable.value(sample.thread_state, &memory)? == sample.value).then_some(())?;
    VARIABLE.store(Box::into_raw(Box::new(variable)), Ordering::Release);
    Some(())
}

/// Visits their names' numbers, outermost first. `from` is the code that called the shim.
pub fn each_open_region(from: usize, visit: impl FnMut(u16)) -> Option<()> {
    // SAFETY: it is null or a leaked box.
    let variable = unsafe { VARIABLE.load(Ordering::Acquire).as_ref() }?;
    // SAFETY: the thread's state keeps its context alive, and each object the next.
    let memory = unsafe { Reader::of_live_objects() };
    with_thread_state(from, &memory, |_, state| {
        let length_at = variable.value(state, &memory)?.wrapping_add(variable.sample.header);
        let count = memory.read::<usize>(length_at)? / size_of::<u16>();
        // The contents of a `bytes` follow its length and its hash.
        let number = |index| memory.read(length_at.wrapping_add(2 * WORD + 2 * index));
        (count.saturating_sub(DEEPEST_REGION)..count).map_while(number).for_each(visit);
        Some(())
    })
}
