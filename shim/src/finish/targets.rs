//! Ranges of addresses that a search looks for pointers into.

use std::ops::Range;

const FILTER_BITS: usize = 1 << 22;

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
    filter: Box<[u64; FILTER_BITS / 64]>,
    shift: u32,
}

impl<T> Targets<T> {
    pub fn new(mut list: Vec<Target<T>>, shift: u32) -> Self {
        list.sort_unstable_by_key(|target| !target.start);
        let mut filter = bytemuck::zeroed_box::<[u64; FILTER_BITS / 64]>();
        for Range { start, end } in list.iter().map(Target::range) {
            for stretch in (start >> shift..=(end - 1) >> shift).take(FILTER_BITS) {
                filter[stretch % FILTER_BITS / 64] |= 1 << (stretch % 64);
            }
        }
        Self { list, filter, shift }
    }

    /// The index of the last target that holds `address`.
    #[inline(always)]
    pub fn at(&self, address: usize) -> Option<usize> {
        let stretch = address >> self.shift;
        (self.filter[stretch % FILTER_BITS / 64] >> (stretch % 64) & 1 != 0)
            .then(|| self.search(address))?
    }

    fn search(&self, address: usize) -> Option<usize> {
        let index = self.list.partition_point(|target| !target.start <= address).checked_sub(1)?;
        self.list[index].range().contains(&address).then_some(index)
    }
}
