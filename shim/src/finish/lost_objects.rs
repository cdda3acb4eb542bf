//! Which of the application's handles and device pointers it still has a copy of.
//!
//! A vendor's library has one of each, so its memory does not count.

use super::targets::{Target, Targets};
use crate::record::Allocation;
use gputrack_ledger::{SiteId, Tick};
use std::ops::Range;

/// The allocations for the handle and for its bytes.
pub type Allocations = [Option<Allocation>; 2];

pub struct Objects {
    /// Each one's value, inverted, and its allocations.
    list: Vec<(usize, Allocations)>,
    is_referenced: Vec<bool>,
    unreferenced: usize,
    /// Values that count only if they are met exactly, and memory that can be pointed into.
    exact: Targets<usize>,
    ranges: Targets<usize>,
    /// The vendors' heap blocks, and the rest of their memory.
    vendors: [Targets<()>; 2],
}

/// How CPython stores an integer below 2^60, which is how ctypes and the like hold a handle.
fn as_python_digits(value: usize) -> usize {
    value & 0x3fff_ffff | (value >> 30) << 32
}

impl Objects {
    /// Each object has its value inverted.
    pub fn new(objects: Vec<(usize, Allocations)>, vendors: [Vec<Target<()>>; 2]) -> Self {
        let (mut exact, mut ranges) = (Vec::with_capacity(2 * objects.len()), Vec::new());
        for (about, &(start, allocations)) in objects.iter().enumerate() {
            exact.push(Target { start: !as_python_digits(!start), size: 1, about });
            match allocations {
                [None, Some(memory)] => {
                    ranges.push(Target { start, size: memory.size() as usize, about })
                }
                _ => exact.push(Target { start, size: 1, about }),
            }
        }
        Self {
            is_referenced: vec![false; objects.len()],
            unreferenced: objects.len(),
            list: objects,
            exact: Targets::new(exact, 3),
            ranges: Targets::new(ranges, 16),
            vendors: vendors.map(|list| Targets::new(list, 12)),
        }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.list.len()
    }

    /// Where and when an object was made.
    pub fn origin(&self, object: usize) -> Option<(SiteId, Tick)> {
        let allocation = self.list[object].1.into_iter().flatten().next()?;
        Some((allocation.site()?, allocation.birth()))
    }

    /// Objects of two kinds can have one value.
    #[inline(always)]
    pub fn named_by(&self, word: usize) -> impl Iterator<Item = usize> {
        self.exact.all_at(word).chain(self.ranges.all_at(word)).copied()
    }

    /// Takes an object for referenced, and gives its value, inverted.
    pub fn hold(&mut self, object: usize) -> usize {
        self.unreferenced -= usize::from(!std::mem::replace(&mut self.is_referenced[object], true));
        self.list[object].0
    }

    /// Whether these words hold two objects of one site, as a container does and a record doesn't.
    pub fn are_in_a_list(&self, words: &[usize]) -> bool {
        let site = |object| self.origin(object).map(|(site, _)| site);
        let found = || words.iter().filter_map(|&word| self.named_by(word).next());
        found().any(|one| found().any(|other| one != other && site(one) == site(other)))
    }

    /// A list that was freed at teardown still has its entries, but for the first few, where
    /// malloc has put its links. So a site's oldest objects are not lost if all its others are found.
    pub fn hold_heads_of_freed_lists(&mut self) {
        const LINKS: usize = 4;
        let mut objects: Vec<_> =
            self.all().filter_map(|it| Some((self.origin(it)?, it))).collect();
        objects.sort_unstable();
        for of_site in objects.chunk_by(|one, other| one.0.0 == other.0.0) {
            let (head, rest) = of_site.split_at(LINKS.min(of_site.len()));
            if rest.len() >= LINKS && rest.iter().all(|it| self.is_referenced[it.1]) {
                head.iter().for_each(|it| _ = self.hold(it.1));
            }
        }
    }

    /// How many have not been met yet.
    pub fn unreferenced(&self) -> usize {
        self.unreferenced
    }

    #[inline(always)]
    pub fn may_hold(&self, word: usize) -> bool {
        self.unreferenced > 0 && self.exact.may_hold(word) | self.ranges.may_hold(word)
    }

    #[inline(always)]
    pub fn see(&mut self, word: usize, place: usize) {
        for &object in self.exact.all_at(word).chain(self.ranges.all_at(word)) {
            if !self.is_referenced[object]
                && self.vendors.iter().all(|memory| memory.at(place).is_none())
            {
                self.is_referenced[object] = true;
                self.unreferenced -= 1;
            }
        }
    }

    /// Each allocation, and whether its object is referenced.
    pub fn results(&self) -> impl Iterator<Item = (Allocation, bool)> {
        let objects = self.list.iter().zip(&self.is_referenced);
        objects.flat_map(|((_, allocations), &found)| {
            allocations.iter().flatten().map(move |&allocation| (allocation, found))
        })
    }
}
