//! Tells native call paths apart for the price of a lookup for each frame.

use super::walk::{self, OUTER};
use crate::arch::{Registers, code_address};
use crate::bind::modules;
use crate::sys::frame_set::FrameSet;
use crate::sys::memo::Memo;
use crate::sys::pages::Reader;
use std::hash::BuildHasher;

/// The packed [`Step`] of each return address, or 0 for none, and above it a hash of its place.
static STEPS: Memo = Memo::new();

const WORD: usize = size_of::<usize>();
const DISTANCE_BITS: u32 = 14;
const STEP_BITS: u32 = 2 * DISTANCE_BITS + 5;
const _: () = assert!(STEP_BITS < Memo::VALUE_BITS);

/// How to get from a frame to its caller's. Distances are in words.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// Whether the next two are from the frame pointer, and not from the stack pointer.
    pub is_from_fp: bool,
    pub to_return_address: usize,
    pub to_callers_sp: usize,
    /// How far below the return address the caller's frame pointer is saved. 0 if it is unchanged.
    pub to_callers_fp: usize,
}

impl Step {
    fn pack(self) -> Option<u64> {
        let Self { is_from_fp, to_return_address, to_callers_sp, to_callers_fp } = self;
        let fits = (to_return_address | to_callers_sp) >> DISTANCE_BITS == 0 && to_callers_fp < 16;
        let distances = to_callers_sp << DISTANCE_BITS | to_return_address;
        fits.then_some((distances << 5 | to_callers_fp << 1 | usize::from(is_from_fp)) as u64)
    }

    #[inline(always)]
    fn unpack(packed: u64) -> Self {
        let bits = |from: u32, count: u32| (packed >> from) as usize & ((1 << count) - 1);
        Self {
            is_from_fp: bits(0, 1) != 0,
            to_callers_fp: bits(1, 4),
            to_return_address: bits(5, DISTANCE_BITS),
            to_callers_sp: bits(5 + DISTANCE_BITS, DISTANCE_BITS),
        }
    }

    #[inline(always)]
    fn base(self, from: Registers) -> usize {
        if self.is_from_fp { from.fp } else { from.sp }
    }

    /// Where the return address is.
    #[inline(always)]
    fn slot(self, from: Registers) -> usize {
        self.base(from).wrapping_add(WORD * self.to_return_address)
    }

    /// None where it leads to no frame further up the stack.
    #[inline(always)]
    pub fn take(self, from: Registers, memory: &Reader) -> Option<Registers> {
        let (base, slot) = (self.base(from), self.slot(from));
        let sp = Some(base.wrapping_add(WORD * self.to_callers_sp)).filter(|&sp| sp > from.sp)?;
        let fp = match self.to_callers_fp {
            0 => from.fp,
            words => memory.read(slot.wrapping_sub(WORD * words))?,
        };
        Some(Registers { ip: code_address(memory.read(slot)?), sp, fp })
    }
}

/// A hash of the outer frames from `frame` on, which stays the same when a library is loaded at
/// another address. Never 0.
pub fn hash_of_callers(frame: Registers, memory: &Reader) -> u32 {
    hash_by_walking(frame, memory, |_, _| ())
}

/// `note` hears where each return address is, and what it is.
#[inline(never)]
fn hash_by_walking(
    mut frame: Registers,
    memory: &Reader,
    mut note: impl FnMut(usize, usize),
) -> u32 {
    let (mut frames, unloads) = (FrameSet::new(), modules::unloads());
    for _ in 0..OUTER {
        let Some(known) = STEPS.get_or((frame.ip, unloads), || learn(frame)) else { break };
        // Libraries are loaded at whole pages.
        frames.insert(known << 12 | frame.ip as u64 & 0xfff);
        let step = Step::unpack(known);
        let Some(caller) = step.take(frame, memory) else { break };
        note(step.slot(frame), caller.ip);
        frame = caller;
    }
    frames.hash()
}

/// A thread's latest walks. To see that one's return addresses are still in their places takes far
/// less time than to find the places. All zero bytes is a valid one.
pub struct RecentWalks([Walk; 8]);

struct Walk {
    /// The first frame's address and stack pointer, and [`modules::unloads`].
    start: (usize, usize, u32),
    hash: u32,
    length: usize,
    /// The place and the value of each return address.
    returns: [(usize, usize); OUTER],
}

impl RecentWalks {
    /// The same as [`hash_of_callers`].
    #[inline(always)]
    pub fn hash_of_callers(&mut self, frame: Registers, memory: &Reader) -> u32 {
        let start = (frame.ip, frame.sp, modules::unloads());
        let place = rustc_hash::FxBuildHasher.hash_one((frame.ip, frame.sp)) as usize;
        let walk = &mut self.0[place % self.0.len()];
        let is_there =
            |&(slot, ip): &(usize, usize)| memory.read(slot).map(code_address) == Some(ip);
        if walk.start != start || !walk.returns.iter().take(walk.length).all(is_there) {
            (walk.start, walk.length) = (start, 0);
            walk.hash = hash_by_walking(frame, memory, |slot, ip| {
                walk.returns[walk.length % OUTER] = (slot, ip);
                walk.length += 1;
            });
        }
        walk.hash
    }
}

#[cold]
fn learn(frame: Registers) -> u64 {
    let place = modules::with(|modules| Some(modules.locate(frame.ip)));
    let step = walk::step_from(frame).and_then(Step::pack).unwrap_or(0);
    rustc_hash::FxBuildHasher.hash_one(place) << STEP_BITS | step
}
