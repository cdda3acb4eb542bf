//! What a counter read at past times, in bounded space and the more exactly the more recent.
//!
//! Each ring has the first mark of its latest periods, and its periods are twice as long as the ring's
//! before. So marks are never further apart than 2/N of their age, however long the program has run.

use bytemuck::{Pod, Zeroable};

/// The first ring's period, in nanoseconds: 17 ms.
pub const MARK_PERIOD: u64 = 1 << 24;

/// The last one's is 13 days.
pub const RINGS: usize = 27;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Mark {
    /// In nanoseconds since the program started; 0 for none.
    pub time: u64,
    pub value: u64,
}

/// The process's clock, as a point's `place`, by the wall clock. A ledger has one, or none.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct ClockMarks(pub [[Mark; 32]; RINGS]);

impl Mark {
    pub fn put_in<const N: usize>(self, rings: &mut [[Mark; N]; RINGS]) {
        for (number, ring) in rings.iter_mut().enumerate() {
            let period = |mark: &Mark| (mark.time / MARK_PERIOD) >> number;
            let place = &mut ring[period(&self) as usize % N];
            if place.time != 0 && period(place) == period(&self) {
                break;
            }
            *place = self;
        }
    }

    /// Oldest first.
    pub fn all<const N: usize>(rings: &[[Mark; N]; RINGS]) -> Vec<Mark> {
        let mut marks = rings.as_flattened().to_vec();
        marks.retain(|mark| mark.time != 0);
        marks.sort();
        marks.dedup();
        marks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_days_marks_are_within_a_sixteenth_of_their_age() {
        let (mut clock, second) = (ClockMarks::zeroed(), 1_000_000_000);
        let end = 3 * 86_400;
        (1..=end).for_each(|at| Mark { time: at * second, value: at }.put_in(&mut clock.0));
        let marks = Mark::all(&clock.0);
        assert_eq!((marks[0].value, marks[marks.len() - 1].value), (1, end));
        for pair in marks.windows(2) {
            assert!(pair[1].value - pair[0].value <= (end - pair[0].value) / 15 + 1, "{pair:?}");
        }
    }
}
