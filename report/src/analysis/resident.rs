//! Divides the rise of resident memory among what was recorded.
//!
//! Memory that was asked for need not be resident, and a driver maps far more than it touches. So each
//! rise goes first to what was allocated at the same time, and only then to older memory of the
//! program's own, which may have been touched late.

use crate::model::Parts;
use gputrack_ledger::Point;

/// Places in a point's amounts.
const HOST: usize = 0;
const PINNED: usize = 2;
const MAPPED: usize = 4;

/// In the order of how surely each is resident. The last is the driver's mappings.
type Amounts = [u64; 6];

pub struct Division {
    first: Point,
    /// At the point before: what was recorded, and how much of that was taken to be resident.
    recorded: Amounts,
    resident: Amounts,
}

impl Division {
    pub fn since(first: Point) -> Self {
        Self { first, recorded: Amounts::default(), resident: Amounts::default() }
    }

    /// For each point in turn. `in_pools` is how much of the pinned memory is in pools.
    pub fn next(&mut self, point: &Point, in_pools: u64) -> Parts {
        let rise = |of: fn(&Point) -> u64| of(point).saturating_sub(of(&self.first));
        let (rose, pinned) = (rise(|point| point.resident), rise(|point| point.inside[PINNED]));
        let recorded = [
            rise(|point| point.files),
            rise(|point| point.own),
            rise(|point| point.outside[HOST]),
            rise(|point| point.inside[HOST]).saturating_add(pinned),
            rise(|point| point.outside[MAPPED]),
            // The driver maps what it pins.
            rise(|point| point.inside[MAPPED]).saturating_sub(pinned),
        ];
        let kept: Amounts = std::array::from_fn(|part| self.resident[part].min(recorded[part]));
        let new = |part: usize| recorded[part].saturating_sub(self.recorded[part]);
        let with_new: Amounts = std::array::from_fn(|part| kept[part].saturating_add(new(part)));
        let mut with_older = recorded;
        with_older[5] = 0;

        let (mut parts, mut left) = (Amounts::default(), rose);
        let exact = [recorded[0], 0, 0, 0, 0, 0];
        for most in [exact, kept, with_new, with_older] {
            for (part, most) in parts.iter_mut().zip(most) {
                let more = most.saturating_sub(*part).min(left);
                (*part, left) = (*part + more, left - more);
            }
        }
        (self.recorded, self.resident) = (recorded, parts);
        let [files, gputrack, heap, in_calls, mappings, driver] = parts;
        let pools = in_pools.min(pinned).min(in_calls);
        let (findings, outside) = (in_calls - pools, heap + mappings);
        Parts { rose, findings, pools, driver, outside, files, gputrack, unexplained: left }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each point is what is resident, the heap and the mappings of calls, and mappings outside them.
    fn divided(points: &[[u64; 4]]) -> Parts {
        let mut division = Division::since(Point::default());
        let next = |&[resident, heap, mapped, outside]: &[u64; 4]| {
            let (inside, outside) = ([heap, 0, 0, 0, mapped], [0, 0, 0, 0, outside]);
            division.next(&Point { resident, inside, outside, ..Point::default() }, 0)
        };
        points.iter().map(next).fold(Parts::default(), |_, last| last)
    }

    #[test]
    fn untouched_start_up_memory_takes_nothing_from_later_growth() {
        let rise = divided(&[[10, 34, 0, 0], [50, 34, 0, 40]]);
        assert_eq!((rise.findings, rise.outside, rise.unexplained), (10, 40, 0));
    }

    #[test]
    fn a_drivers_old_mappings_explain_no_later_rise() {
        let rise = divided(&[[30, 10, 5000, 0], [130, 10, 5000, 0]]);
        assert_eq!((rise.findings, rise.driver, rise.unexplained), (10, 20, 100));
    }
}
