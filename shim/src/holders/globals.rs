//! Finds the global of a C or C++ program that leads to most of a finding's targets.
//!
//! It goes breadth first from modules' data through glibc's heap. A stale pointer can lead to a part
//! of anything, so a global that leads to less than three quarters is not named.

use super::memory::{AddressSet, Memory};
use super::paths::Holder;
use super::targets::{Target, Targets, Way};
use crate::sys::pages::SMALL_PAGE;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ops::Range;

/// It gives up after this many pages.
const MOST_READS: usize = 50_000;
/// Words of data that lead to targets belong to one array if they are no further apart.
const GAP: usize = 256;

/// `is_closed` says whether a heap block is somebody else's.
pub fn find_global(
    data: &[Range<usize>],
    mut targets: Targets,
    is_closed: fn(usize) -> bool,
) -> Vec<Holder> {
    let (memory, mut seen, mut roots) = (Memory::new(), AddressSet::default(), Vec::new());
    let mut queue: VecDeque<_> = data.iter().map(|range| (range.clone(), None)).collect();
    while let Some((range, root)) = queue.pop_front().filter(|_| memory.reads.get() < MOST_READS) {
        let mut latest = range.start;
        for at in (range.start.next_multiple_of(8)..range.end).step_by(8) {
            // A block with a page of anything but pointers is data.
            if memory.reads.get() >= MOST_READS || (root.is_some() && at - latest > SMALL_PAGE) {
                break;
            }
            let Some(word) = memory.pointer(at, 0) else { continue };
            let root = root.unwrap_or_else(|| {
                roots.push(at);
                roots.len() as u32 - 1
            });
            latest = at;
            targets.meet(word, root, Way::Direct);
            if seen.insert(word)
                && !is_closed(word)
                && let Some(size) = memory.block_size(word)
            {
                queue.push_back((word..word + size, Some(root)));
            }
        }
    }
    let mut totals = FxHashMap::<_, (u64, Vec<(usize, &Target)>)>::default();
    for target in &targets.list {
        let (all, found) = totals.entry(target.total).or_default();
        *all += target.size;
        found.extend(targets.hit(target).map(|hit| (roots[hit.node as usize], target)));
    }
    let holder = |(all, mut found): (u64, Vec<(usize, &Target)>)| {
        found.sort_by_key(|&(root, _)| root);
        let mut arrays = found.chunk_by(|one, other| other.0 - one.0 <= GAP);
        let array =
            arrays.find(|it| it.iter().map(|it| it.1.size).sum::<u64>() >= all - all / 4)?;
        let mut holder = Holder { global: Some(array[array.len() / 2].0), ..Holder::default() };
        array.iter().for_each(|(_, target)| holder.add(target));
        Some(holder)
    };
    totals.into_values().filter_map(holder).collect()
}
