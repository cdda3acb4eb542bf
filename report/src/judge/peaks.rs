//! A few blocks that are replaced by ever larger ones, so that the level sets records at an even pace.

use super::evidence::Evidence;
use super::judgement::Growth;
use super::thresholds::{MARGIN, SLOWING};
use gputrack_ledger::Tick;
use gputrack_ledger::{Level, PEAKS};

/// `kept` is the level at the end of the work.
pub fn climb(evidence: &Evidence, kept: u64) -> Option<Growth> {
    let (peaks, counters) = (evidence.history?.peaks, evidence.counters);
    let [first, .., before_last, last] = peaks;
    let wait = |from: &Level, to: &Level| {
        evidence.time(to.tick, to.call) - evidence.time(from.tick, from.call)
    };
    let pace =
        |from: &Level, to: &Level| to.level.saturating_sub(from.level) as f64 / wait(from, to);
    let even = SLOWING..=1.0 / SLOWING;
    let is_even = peaks
        .windows(2)
        .all(|pair| even.contains(&(pace(&pair[0], &pair[1]) / pace(&first, &last))));
    // The next record is due when the last wait has passed again, lengthened as it was last time.
    let due = wait(&before_last, &last).powi(2) / wait(&peaks[PEAKS - 3], &before_last) / SLOWING;
    let quiet = evidence.time(evidence.end, evidence.calls) - evidence.time(last.tick, last.call);
    if first.level == 0
        || last.blocks > first.blocks
        || !is_even
        || quiet > due + 1.0
        || MARGIN * (kept as f64) < counters.peak as f64
    {
        return None;
    }
    let total = counters.peak.saturating_sub(counters.first_level);
    let rises_every_call =
        counters.first_call.saturating_add(counters.new_peaks.into()) >= counters.peak_call;
    let until = if rises_every_call { counters.peak_call } else { evidence.calls };
    let per_call = total as f64 / until.saturating_sub(counters.first_call).max(1) as f64;
    let ticks_per_byte =
        last.tick.since(first.tick) as f64 / last.level.saturating_sub(first.level) as f64;
    let since_first = first.level.saturating_sub(counters.first_level) as f64;
    Some(Growth {
        per_call,
        // The figure swings by this much with where between two rises the run ends.
        noise: if rises_every_call { 0.0 } else { per_call / 4.0 },
        total,
        began: counters.first_call,
        ended: counters.peak_call,
        // The first record that is kept may be a later one, at the same pace.
        first_birth: Tick(first.tick.0.saturating_sub((ticks_per_byte * since_first) as u64)),
        last_birth: if rises_every_call { counters.last_birth } else { last.tick },
        ..Growth::default()
    })
}
