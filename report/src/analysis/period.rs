//! The last part of a run, for `report --last`.

use gputrack_ledger::RegionName;
use gputrack_ledger::Snapshot;
use gputrack_ledger::seconds;
use gputrack_ledger::{MARK_PERIOD, Mark};

pub struct Period {
    /// The process's clock by the wall clock, oldest first.
    marks: Vec<Mark>,
    /// The first of them in the period. With none, nothing was born in it.
    first: Option<Mark>,
    /// In nanoseconds since the program started.
    end: u64,
}

impl Period {
    /// So many seconds, until `end`. None if that is all that was recorded.
    pub fn last(length: f64, ledger: &Snapshot, end: f64) -> Option<Self> {
        let mut marks: Vec<Mark> =
            ledger.clock_marks.iter().flat_map(|rings| Mark::all(&rings.0)).collect();
        marks.extend(
            ledger.points.iter().map(|point| Mark { time: point.time, value: point.place }),
        );
        marks.sort();
        let mut place = 0;
        for mark in &mut marks {
            place = mark.value.max(place);
            mark.value = place;
        }
        // A process that was killed went on after its last point.
        let is_ending = ledger.points.iter().any(|point| point.is_ending != 0);
        let end =
            ((end * 1e9) as u64).max(marks.last().filter(|_| !is_ending).map_or(0, |at| at.time));
        let start = end.saturating_sub((length * 1e9) as u64);
        let earlier = marks.partition_point(|mark| mark.time < start);
        (earlier > 0).then(|| Self { first: marks.get(earlier).copied(), marks, end })
    }

    /// Where it begins, as a point's `place`.
    pub fn place(&self) -> u64 {
        self.first.map_or(u64::MAX, |mark| mark.value)
    }

    pub fn end(&self) -> f64 {
        seconds(self.end)
    }

    /// When the process's clock came to a place. Whatever is charged adds a mark if one is due, so it
    /// was no later after the mark before than marks of that age are apart.
    pub fn time_of(&self, place: u64) -> f64 {
        let next = self.marks.partition_point(|mark| mark.value < place);
        match (next.checked_sub(1).map(|at| self.marks[at]), self.marks.get(next).copied()) {
            (Some(before), Some(after)) if after.value > place => {
                let most = (self.end.saturating_sub(before.time) / 16).max(MARK_PERIOD);
                let span = (after.time - before.time).min(most) as f64;
                let share = (place - before.value) as f64 / (after.value - before.value) as f64;
                seconds(before.time.saturating_add((share * span) as u64))
            }
            (before, after) => after.or(before).map_or(0.0, |mark| seconds(mark.time)),
        }
    }

    /// How often a region began in it. A region has fewer marks, so the GPU calls divide the rest.
    pub fn count_of(&self, region: &RegionName) -> u64 {
        let Some(first) = self.first else { return 0 };
        let counts = Mark::all(&region.counts);
        let next = counts.partition_point(|mark| mark.time <= first.time);
        let Some(before) = next.checked_sub(1).map(|at| counts[at]) else { return region.count };
        let after =
            counts.get(next).copied().unwrap_or(Mark { time: u64::MAX, value: region.count });
        let place = |count: Mark| {
            let until = self.marks.partition_point(|mark| mark.time <= count.time);
            self.marks[until.saturating_sub(1)].value
        };
        let share = first.value.saturating_sub(place(before)) as f64
            / place(after).saturating_sub(place(before)).max(1) as f64;
        let between = (after.value.saturating_sub(before.value) as f64 * share).round() as u64;
        region.count.saturating_sub(before.value).saturating_sub(between)
    }
}
