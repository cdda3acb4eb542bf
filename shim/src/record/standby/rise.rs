//! Follows one total's lowest level, and says when that keeps rising.
//!
//! Each record must be an eighth of the rise so far above the last. So a steady leak sets them ever
//! more rarely, and a faster one that joins it is soon noticed.

use gputrack_ledger::standby::Rise;

/// A record is overdue after this many times the wait for the last, and this many readings at least.
const OVERDUE: u64 = 4;
const LEAST_PATIENCE: u64 = 5;
pub const HOUR: u128 = 3_600_000_000_000;

#[derive(Clone, Copy, Default)]
pub struct Watch {
    /// The highest level in the run's latest doubling of length, and in the one before. So a level that
    /// rises and falls with each epoch sets no records, and a high one at start-up is forgotten.
    highest: [u64; 2],
    doublings: u32,
    /// The level of the last record, and the one that the rise began at.
    mark: u64,
    base: u64,
    /// When the last record was set, and how long after the one before.
    time: u64,
    wait: u64,
    pub rise: Rise,
    /// Since they were last taken.
    pub records: u64,
}

impl Watch {
    /// Whether it has given up half of a rise that is still taken to go on.
    pub fn has_fallen(&self, level: u64) -> bool {
        self.rise.records > 0 && level < self.base.midpoint(self.mark)
    }

    /// `now` is in nanoseconds of work, and `time` in nanoseconds since the program started.
    pub fn read(&mut self, level: u64, least_rise: u64, [now, time]: [u64; 2], interval: u64) {
        let doublings = (now / interval).max(1).ilog2();
        if std::mem::replace(&mut self.doublings, doublings) != doublings {
            self.highest = [0, self.highest[0]];
        }
        self.highest[0] = self.highest[0].max(level);
        self.mark = self.mark.min(self.highest[0].max(self.highest[1]));
        let wait = (now - self.time).max(interval);
        if wait > (OVERDUE * self.wait).max(LEAST_PATIENCE * interval) {
            (self.base, self.rise) = (self.mark, Rise::default());
        }
        let rose = level.saturating_sub(self.mark);
        if rose >= least_rise.max(self.mark.saturating_sub(self.base) / 8) {
            let per_hour = (u128::from(rose) * HOUR / u128::from(wait)) as u64;
            let since = if self.rise.records == 0 { time } else { self.rise.since };
            self.rise = Rise { per_hour, records: self.rise.records + 1, since };
            (self.mark, self.time, self.wait, self.records) = (level, now, wait, self.records + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    /// The seconds at which a total, in units of the least rise, sets its records in an hour.
    fn records(level: impl Fn(u64) -> u64) -> (Vec<u64>, Rise) {
        let mut watch = Watch::default();
        let is_record = |&second: &u64| {
            watch.read(level(second), 1, [second * SECOND; 2], SECOND);
            std::mem::take(&mut watch.records) > 0
        };
        ((1..3600).filter(is_record).collect(), watch.rise)
    }

    #[test]
    fn a_steady_leak_sets_them_ever_more_rarely_and_keeps_its_rate() {
        let (times, rise) = records(|second| 10 * second);
        assert!(times.len() < 64 && times[times.len() - 1] - times[times.len() - 2] > 300);
        assert_eq!(rise.per_hour, 36_000);
    }

    #[test]
    fn a_level_that_rises_and_falls_with_each_epoch_sets_none_after_the_first_two() {
        let (times, rise) = records(|second| second % 100);
        assert!(times.iter().all(|&second| second < 200) && rise.per_hour == 0, "{times:?}");
    }

    #[test]
    fn a_late_leak_is_noticed_below_a_high_start() {
        let level = |second: u64| if second < 20 { 100_000 } else { 500 + second.max(600) };
        assert_eq!(records(level).0[1..7], [601, 602, 603, 604, 605, 606]);
    }

    #[test]
    fn a_leak_is_noticed_soon_after_a_large_start_up() {
        let (times, _) = records(|second| 100_000 * second.min(5) + second);
        assert!(times.iter().filter(|&&second| (6..20).contains(&second)).count() > 6, "{times:?}");
    }
}
