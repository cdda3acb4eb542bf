//! A pool of objects fills at full speed or not at all.
//!
//! It makes none while it has some to spare, and one for each request once demand sets a record.
//! So it rises in a few runs, with standstills between them. A loop's pauses keep coming back.

use super::climb::{Climb, spacings};

/// A standstill lasts this many times the usual wait for a rise, and this part of the calls.
const USUAL_WAITS: u64 = 32;
const PART_OF_CALLS: u64 = 16;
/// More pauses of a like length than this are the program's rhythm.
const MOST_STANDSTILLS: usize = 3;

impl Climb<'_> {
    /// Whether the rises were broken by a few long standstills, once the growth had begun.
    pub fn came_in_fits(&self) -> bool {
        let from = self.growth.began.unwrap_or(0);
        let marks = &self.marks[self.marks.partition_point(|mark| mark.call < from)..];
        let waits = spacings(marks, |mark| mark.call);
        // The latest rises are each on record, so the middle one could be theirs.
        let Some(&usual) = waits.get(waits.len() * 2 / 3) else { return false };
        let pauses = marks[1..].iter().map(|mark| u64::from(mark.gap));
        let longest = pauses.clone().max().unwrap_or(0);
        longest / USUAL_WAITS >= usual
            && longest >= self.calls.saturating_sub(from) / PART_OF_CALLS
            && pauses.filter(|&pause| pause >= longest / 4).count() <= MOST_STANDSTILLS
    }
}
