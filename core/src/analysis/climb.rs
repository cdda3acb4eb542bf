//! The rises of a site that grows, for the rules that look at how they are spaced.

use crate::format::tally::Mark;
use crate::verdict::Growth;

pub struct Climb<'a> {
    pub growth: &'a Growth,
    /// The rises that are on record, of so many, in so many calls.
    pub marks: &'a [Mark],
    pub rises: u32,
    pub calls: u64,
    /// It is the sum of its API's sites.
    pub is_total: bool,
}

/// How far `clock` moved for each rise between one mark and the next, the least first.
pub fn spacings(marks: &[Mark], clock: fn(&Mark) -> u64) -> Vec<u64> {
    let spacing =
        |w: &[Mark]| clock(&w[1]).saturating_sub(clock(&w[0])) / u64::from(w[1].index - w[0].index);
    let mut spacings: Vec<u64> = marks.windows(2).map(spacing).collect();
    spacings.sort_unstable();
    spacings
}
