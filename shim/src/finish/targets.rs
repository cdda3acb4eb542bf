//! Ranges of addresses that a search looks for pointers into.

use std::ops::Range;

/// A filter has this many bits for each that is set, within these limits.
const SPARSENESS: usize = 8;
const FEWEST_BITS: usize = 1 << 16;
const MOST_BITS: usize = 1 << 26;
/// The targets to each entry of the index.
const RUN: usize = 32;

pub struct Target<T> {
    /// Inverted, or this list would point to them all.
    pub start: usize,
    pub size: usize,
    pub about: T,
}

impl<T> Target<T> {
    pub fn range(&self) -> Range<usize> {
        !self.start..(!self.start).saturating_add(self.size.max(1))
    }
}

pub struct Targets<T> {
    /// By address.
    pub list: Vec<Target<T>>,
    /// A bit for each stretch of `1 << shift` addresses that has any, folded. It spares most words
    /// a search.
    filter: Vec<u64>,
    shift: u32,
    /// The start of each run of the list. It stays in the processor's cache when the list doesn't.
    index: Vec<usize>,
}

impl<T> Targets<T> {
    pub fn new(mut list: Vec<Target<T>>, shift: u32) -> Self {
        list.sort_unstable_by_key(|target| !target.start);
        let stretches = |target: &Target<T>| {
            let Range { start, end } = target.range();
            start >> shift..((end - 1) >> shift) + 1
        };
        let count = list.iter().fold(0usize, |sum, one| sum.saturating_add(stretches(one).len()));
        let bits =
            count.saturating_mul(SPARSENESS).clamp(FEWEST_BITS, MOST_BITS).next_power_of_two();
        let mut filter = vec![0; bits / 64];
        for stretch in list.iter().flat_map(|target| stretches(target).take(bits)) {
            filter[stretch % bits / 64] |= 1 << (stretch % 64);
        }
        let index = list.iter().step_by(RUN).map(|target| target.start).collect();
        Self { list, filter, shift, index }
    }

    #[inline(always)]
    pub fn may_hold(&self, address: usize) -> bool {
        let stretch = address >> self.shift;
        self.filter[(stretch / 64) & (self.filter.len() - 1)] >> (stretch % 64) & 1 != 0
    }

    /// The index of the last target that holds `address`.
    #[inline(always)]
    pub fn at(&self, address: usize) -> Option<usize> {
        self.may_hold(address).then(|| self.search(address))?
    }

    /// That one, and the others that start where it does.
    #[inline(always)]
    pub fn all_at(&self, address: usize) -> impl Iterator<Item = &T> {
        let up_to_it = &self.list[..self.at(address).map_or(0, |last| last + 1)];
        let start = up_to_it.last().map(|last| last.start);
        up_to_it.iter().rev().take_while(move |it| Some(it.start) == start).map(|it| &it.about)
    }

    fn search(&self, address: usize) -> Option<usize> {
        let first = RUN * self.index.partition_point(|&start| !start <= address).checked_sub(1)?;
        // Their loads overlap, where a binary search's would wait for each other.
        let run = self.list[first..].iter().take(RUN);
        let last = first + run.filter(|target| !target.start <= address).count() - 1;
        self.list[last].range().contains(&address).then_some(last)
    }
}
