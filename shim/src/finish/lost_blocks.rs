//! Which heap blocks are pointed to. Those that are searched for count as roots once they are.

use super::targets::{Target, Targets};
use crate::record::Allocation;
use gputrack_ledger::SiteId;
use std::collections::BTreeMap;
use std::ops::Range;

const UNREACHED: u16 = u16::MAX;

pub struct Block {
    allocation: Allocation,
    /// How far into it the nearest pointer that was found points, or [`UNREACHED`].
    reached_at: u16,
}

pub struct Blocks {
    targets: Targets<Block>,
    unvisited: Vec<usize>,
    /// How many have had no pointer to their start yet.
    pub unreached: usize,
}

pub fn target(start: usize, allocation: Allocation) -> Target<Block> {
    Target {
        start,
        size: allocation.size() as usize,
        about: Block { allocation, reached_at: UNREACHED },
    }
}

impl Blocks {
    pub fn new(list: Vec<Target<Block>>) -> Self {
        Self { unreached: list.len(), targets: Targets::new(list, 6), unvisited: Vec::new() }
    }

    /// A block that has been reached, and not yet looked into.
    pub fn next_unvisited(&mut self) -> Option<Range<usize>> {
        self.unvisited.pop().map(|index| self.targets.list[index].range())
    }

    #[inline(always)]
    pub fn may_hold(&self, word: usize) -> bool {
        self.targets.may_hold(word)
    }

    /// `root` is where the word is, unless that is in a block that has been reached.
    #[inline(always)]
    pub fn see(&mut self, word: usize, root: Option<usize>) {
        if let Some(last) = self.targets.at(word)
            && root.is_none_or(|place| self.targets.at(place).is_none())
        {
            self.reach(last, word);
        }
    }

    fn reach(&mut self, last: usize, pointer: usize) {
        let Range { start, end } = self.targets.list[last].range();
        // glibc's free lists point at the next chunk's header, which shares a block's last word.
        if pointer != start && pointer.is_multiple_of(16) && pointer + size_of::<usize>() >= end {
            return;
        }
        let offset = (pointer - start).min(usize::from(UNREACHED - 1)) as u16;
        // A block that realloc has shared out is here once for each share.
        let shares = self.targets.list[..=last].iter_mut().enumerate().rev();
        for (index, Target { about: block, .. }) in
            shares.take_while(|(_, share)| share.start == !start)
        {
            self.unvisited.extend((block.reached_at == UNREACHED).then_some(index));
            self.unreached -= usize::from(block.reached_at != 0 && offset == 0);
            block.reached_at = block.reached_at.min(offset);
        }
    }

    /// Each block's allocation, and whether it is referenced.
    pub fn results(&self) -> impl Iterator<Item = (Allocation, bool)> {
        let usual = self.usual_offsets();
        self.targets.list.iter().map(
            move |&Target { about: Block { allocation, reached_at }, .. }| {
                let is_usual =
                    usual.get(&allocation.site()).is_some_and(|usual| usual.1 == reached_at);
                (allocation, reached_at == 0 || is_usual)
            },
        )
    }

    /// For each site, how often its commonest offset was pointed to, and that offset. A container
    /// points to the same place in each of its blocks; stale pointers in freed memory point all over.
    fn usual_offsets(&self) -> BTreeMap<Option<SiteId>, (usize, u16)> {
        let (mut counts, mut usual) = (BTreeMap::new(), BTreeMap::new());
        let blocks = self.targets.list.iter().map(|target| &target.about);
        for &Block { allocation, reached_at: offset } in
            blocks.filter(|block| block.reached_at != UNREACHED)
        {
            let count = *counts
                .entry((allocation.site(), offset))
                .and_modify(|count| *count += 1)
                .or_insert(1);
            let best = usual.entry(allocation.site()).or_insert((0, 0));
            *best = (count, offset).max(*best);
        }
        usual
    }
}
