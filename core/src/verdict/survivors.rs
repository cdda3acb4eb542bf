//! The second view of a site: when were the blocks born that are still alive?
//!
//! A leak's survivors come from the whole run, a queue's or an LRU cache's from its end.

use crate::format::tally::{BUCKETS, Bucket, History};

/// The buckets that lie wholly within cycles `after + 1 ..= until`.
pub fn buckets_within(history: &History, after: u64, until: u64) -> &[Bucket] {
    let inside = |&index: &usize| {
        let (before, last) = history.span_of(index);
        before >= after && last <= until
    };
    match ((0..BUCKETS).find(inside), (0..BUCKETS).rfind(inside)) {
        (Some(first), Some(last)) => &history.buckets[first..=last],
        _ => &[],
    }
}

/// What survives per call of the births in these buckets.
fn rate(history: &History, buckets: &[Bucket]) -> f64 {
    let alive: f64 = buckets.iter().map(|bucket| bucket.survivors as f64).sum();
    alive / (buckets.len() as f64 * history.span_of(0).1 as f64)
}

/// Whether the first half of a stretch that rose by `per_call` has left about its share behind.
pub fn early_births_survive(history: &History, from: u64, to: u64, per_call: f64) -> bool {
    let early = buckets_within(history, from.max(history.since), from + (to - from) / 2);
    early.len() < 2 || rate(history, early) >= per_call / 4.0
}

/// The rate of a leak that shares its site with blocks that come and go, and its standard error.
pub fn steady_rate(history: &History, calls: u64) -> Option<(f64, f64)> {
    let all = buckets_within(history, history.since, calls);
    // The blocks that will yet be freed are among the latest.
    let settled = &all[..all.len() / 2];
    if settled.len() < 8 || all.iter().any(|bucket| bucket.survivors == 0) {
        return None;
    }
    let (early, late) = settled.split_at(settled.len() / 2);
    let (early, late, mean) = (rate(history, early), rate(history, late), rate(history, settled));
    let floor = |buckets: &[Bucket]| buckets.iter().map(|b| b.low).min().unwrap_or(0) as f64;
    let quarter = all.len() / 4;
    let floor_rose = floor(&all[3 * quarter..]) - floor(&all[quarter..2 * quarter]);
    let expected = mean * (2 * quarter) as f64 * history.span_of(0).1 as f64;
    let steady = (0.7..=1.3).contains(&(late / early)) && floor_rose >= expected / 2.0;
    steady.then_some((mean, (late - early).abs() / 2.0))
}

/// The deepest that the level fell below an earlier one, over these buckets.
pub fn deepest_fall(buckets: &[Bucket]) -> u64 {
    let mut high = 0;
    let falls = buckets.iter().map(|bucket| {
        let fall = u64::saturating_sub(high, bucket.low);
        high = high.max(bucket.level);
        fall
    });
    falls.max().unwrap_or(0)
}
