//! A pool of objects fills at full speed or not at all.
//!
//! It makes none while it has some to spare, and one for each request once demand sets a record.
//! So it rises in a few runs, with standstills between them. A loop's pauses keep coming back.

use crate::ledger::tally::{History, Mark};

/// A standstill lasts this many times the usual wait for a rise, and this part of the calls.
const USUAL_WAITS: u64 = 32;
const PART_OF_CALLS: u64 = 16;
/// More pauses of a like length than this are the program's rhythm.
const MOST_STANDSTILLS: usize = 3;

/// Whether the rises in calls `from..=to` were broken by a few long standstills.
pub fn came_in_fits(history: &History, from: u64, to: u64) -> bool {
    let mut marks = history.rises();
    marks.retain(|mark| mark.call >= from);
    let wait =
        |pair: &[Mark]| (pair[1].call - pair[0].call) / u64::from(pair[1].index - pair[0].index);
    let mut waits: Vec<u64> = marks.windows(2).map(wait).collect();
    waits.sort_unstable();
    // The latest rises are each on record, so the middle one could be theirs.
    let Some(&usual) = waits.get(waits.len() * 2 / 3) else { return false };
    let pauses = marks[1..].iter().map(|mark| u64::from(mark.gap));
    let longest = pauses.clone().max().unwrap_or(0);
    longest / USUAL_WAITS >= usual
        && longest >= to.saturating_sub(from) / PART_OF_CALLS
        && pauses.filter(|&pause| pause >= longest / 4).count() <= MOST_STANDSTILLS
}
