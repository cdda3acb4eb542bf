//! Picks the heap blocks that stand for all those made outside GPU calls.
//!
//! A thread's allocations are laid end to end, and a mark is put about every [`INTERVAL`] bytes. A
//! block with a mark in it counts for that much. The hooks' assembly counts down to the next mark.
//! The gaps are random, so that no loop can fall in step with them, but never far from their mean,
//! which makes an estimate closer than Poisson's would. A block longer than any gap counts for its
//! own size.

use crate::sys::local;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const INTERVAL: u64 = 256 << 10;
const LONGEST_GAP: u64 = INTERVAL + INTERVAL / 2;
const _: () = assert!(LONGEST_GAP == gputrack_ledger::ALWAYS_SAMPLED);

/// SplitMix64.
fn random_below(limit: u64) -> u64 {
    static SEEDS: AtomicU64 = AtomicU64::new(1);
    let state = &local().random;
    let seed = if state.get() == 0 { SEEDS.fetch_add(1 << 32, Relaxed) } else { state.get() };
    state.set(seed.wrapping_add(0x9E37_79B9_7F4A_7C15) | 1);
    let mix = |bits: u64, shift: u32, by: u64| (bits ^ bits >> shift).wrapping_mul(by);
    let bits = mix(mix(seed, 30, 0xBF58_476D_1CE4_E5B9), 27, 0x94D0_49BB_1331_11EB);
    ((bits >> 32) * limit) >> 32
}

fn gap() -> u64 {
    INTERVAL / 2 + random_below(INTERVAL)
}

/// How far the next mark is from a place that has nothing to do with the last.
fn rest_of_a_gap() -> u64 {
    loop {
        let rest = random_below(LONGEST_GAP);
        if rest < gap() {
            return rest;
        }
    }
}

/// For a hook whose assembly does not count down: whether a block of this size passes a mark.
#[inline(always)]
pub fn count_down(size: usize) -> bool {
    let (left, has_passed) = local().to_next_mark.get().overflowing_sub(size as u64);
    local().to_next_mark.set(left);
    has_passed && pass_marks()
}

/// Once the count has gone below zero: moves on to the next mark, and says whether the block that
/// is about to be made has any.
pub fn pass_marks() -> bool {
    let local = local();
    let (mut beyond, mut marks) = (local.to_next_mark.get().wrapping_neg(), 0);
    let mut next = if local.random.get() == 0 { rest_of_a_gap() } else { 0 };
    if beyond >= LONGEST_GAP {
        (beyond, marks, next) = (0, 1, rest_of_a_gap());
    }
    while beyond > next {
        (beyond, marks, next) = (beyond - next, marks + 1, gap());
    }
    local.to_next_mark.set(next - beyond);
    local.marks.set(marks);
    marks > 0
}

/// What the block that has just been made stands for, if it has a mark.
#[inline(always)]
pub fn take_estimate(size: usize) -> Option<u64> {
    let marks = Some(u64::from(local().marks.take())).filter(|&marks| marks > 0)?;
    Some(if size as u64 >= LONGEST_GAP { size as u64 } else { marks * INTERVAL })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate(size: usize) -> u64 {
        if count_down(size) { take_estimate(size).unwrap() } else { 0 }
    }

    #[test]
    fn each_size_is_estimated_fairly_whatever_it_takes_turns_with() {
        for sizes in
            [[200, 56], [4096, 1 << 20], [1 << 17, 1 << 17], [300_000, 1000], [1 << 18, 1 << 30]]
        {
            let (rounds, mut sums) = (1_000_000, [0, 0]);
            for _ in 0..rounds {
                sums = [0, 1].map(|turn| sums[turn] + estimate(sizes[turn]));
            }
            for (sum, size) in sums.into_iter().zip(sizes) {
                let ratio = sum as f64 / (rounds * size) as f64;
                assert!((0.8..1.2).contains(&ratio), "{size} of {sizes:?}: {ratio}");
            }
        }
    }

    #[test]
    fn a_threads_first_block_is_no_likelier_than_another() {
        let first = |_| std::thread::spawn(|| estimate(1 << 16)).join().unwrap();
        assert!((200..300).contains(&((0..1000).map(first).sum::<u64>() / INTERVAL)));
    }
}
