//! A run that ends before the program repeats itself, such as one step of a model.
//!
//! Each new kernel or layer keeps a little, so the first step rises as a leak does. But a loop has a
//! beat, and takes the same paths to its end, while a first pass keeps leaving paths behind for good.

use crate::ledger::Ledger;
use crate::ledger::tally::{Mark, Tally};

/// More rises than this are no start-up, whatever else the program does.
const MOST_RISES: u32 = 128;
/// Fewer calls than this can have a beat by chance.
const FEWEST_WITH_A_BEAT: u64 = 16;

/// When each site last allocated, counted in all of the process's GPU calls, in order.
pub struct LastUses(Vec<u64>);

impl LastUses {
    pub fn of(ledger: &Ledger) -> Self {
        let mut uses: Vec<u64> = ledger.sites.iter().map(|site| site.tally.process_call).collect();
        uses.sort_unstable();
        Self(uses)
    }

    fn any_between(&self, from: &Mark, to: &Mark) -> bool {
        let next = self.0.partition_point(|&call| call <= from.process_call);
        self.0.get(next).is_some_and(|&call| call <= to.process_call)
    }

    /// Whether a site's rises, of which `marks` are on record, came in a first pass. `is_uniform`
    /// says that it is the API's total and rose by the same each time.
    pub fn show_a_first_pass(
        &self,
        marks: &[Mark],
        tally: &Tally,
        calls: u64,
        is_uniform: bool,
    ) -> bool {
        // A loop too leaves its paths behind, in its last turn.
        let waits = marks[..marks.len().saturating_sub(1)].windows(2);
        let with_an_ending = waits.clone().filter(|w| self.any_between(&w[0], &w[1])).count();
        let is_a_loop = has_a_beat(marks) && (calls >= FEWEST_WITH_A_BEAT || is_uniform);
        tally.rises <= MOST_RISES && with_an_ending >= waits.len().div_ceil(3).max(2) && !is_a_loop
    }
}

/// Whether most rises are the same number of GPU calls apart.
fn has_a_beat(marks: &[Mark]) -> bool {
    let distance = |w: &[Mark]| {
        w[1].process_call.saturating_sub(w[0].process_call) / u64::from(w[1].index - w[0].index)
    };
    let mut distances: Vec<u64> = marks.windows(2).map(distance).collect();
    distances.sort_unstable();
    distances.chunk_by(u64::eq).any(|same| 2 * same.len() > distances.len())
}
