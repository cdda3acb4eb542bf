//! A run that ends before the program repeats itself, such as one step of a model.
//!
//! Each new kernel or layer keeps a little, so the first step rises as a leak does. But a loop has a
//! beat, and takes the same paths to its end, while a first pass keeps leaving paths behind for good.

use super::climb::{Climb, spacings};
use crate::format::snapshot::Snapshot;
use crate::format::tally::Mark;
use crate::verdict::MIN_RISES;

/// More steps than this are no start-up, whatever else the program does.
const MOST_STEPS: f64 = 128.0;
/// Fewer calls than this can have a beat by chance.
const FEWEST_WITH_A_BEAT: u64 = 16;

/// When each site last allocated, counted in all of the process's GPU calls, in order.
pub struct LastUses(Vec<u64>);

impl LastUses {
    pub fn of(ledger: &Snapshot) -> Self {
        let mut uses: Vec<u64> = ledger.sites.iter().map(|site| site.tally.process_call).collect();
        uses.sort_unstable();
        Self(uses)
    }

    fn any_between(&self, from: &Mark, to: &Mark) -> bool {
        let next = self.0.partition_point(|&call| call <= from.process_call);
        self.0.get(next).is_some_and(|&call| call <= to.process_call)
    }
}

impl Climb<'_> {
    pub fn is_a_first_pass(&self, last_uses: &LastUses) -> bool {
        // A loop too leaves its paths behind, in its last turn.
        let waits = self.marks[..self.marks.len().saturating_sub(1)].windows(2);
        let with_an_ending = waits.clone().filter(|w| last_uses.any_between(&w[0], &w[1])).count();
        let is_uniform = self.is_total && self.growth.regular;
        let is_a_loop = self.has_a_beat() && (self.calls >= FEWEST_WITH_A_BEAT || is_uniform);
        self.steps() <= MOST_STEPS && with_an_ending >= waits.len().div_ceil(3).max(2) && !is_a_loop
    }

    /// The blocks that stayed, where they are fewer than the rises: temporary ones make rises too.
    fn steps(&self) -> f64 {
        let blocks = self.growth.blocks_per_call * self.calls as f64;
        let rises = f64::from(self.rises);
        if blocks >= MIN_RISES.into() { rises.min(blocks) } else { rises }
    }

    /// Whether most rises are the same number of GPU calls apart.
    fn has_a_beat(&self) -> bool {
        let distances = spacings(self.marks, |mark| mark.process_call);
        distances.chunk_by(u64::eq).any(|same| 2 * same.len() > distances.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Growth;

    /// ResNet-18's one step keeps 61 of cuDNN's descriptors, among thousands that come and go.
    #[test]
    fn temporary_blocks_do_not_make_a_first_pass_long() {
        let mark = |n: u32| Mark { index: n, process_call: (n * n).into(), ..Mark::default() };
        let marks: Vec<Mark> = (1..20).map(mark).collect();
        let last_uses = LastUses(marks.iter().map(|mark| mark.process_call).collect());
        let is_a_first_pass = |kept: f64| {
            let growth = &Growth {
                per_call: 37.5,
                blocks_per_call: kept / 5398.0,
                noise: 1.3,
                began: None,
                regular: false,
                geometric: false,
                freed_by: None,
            };
            let climb = Climb { growth, marks: &marks, rises: 909, calls: 5398, is_total: false };
            climb.is_a_first_pass(&last_uses)
        };
        assert_eq!([61.0, 909.0, 1.0].map(is_a_first_pass), [true, false, false]);
    }
}
