//! What a site's lowest levels say. They have the last word over the ages of its blocks.

use super::evidence::Evidence;
use super::judgement::Growth;
use super::survivors::Series;
use super::thresholds::{
    ENOUGH_REPEATS, EPILOGUE, FEWEST_READINGS, FEWEST_REPEATS, LEAST_SLOPE, SLOWING,
};
use super::unexplained::steady_rise;
use gputrack_ledger::{Cohorts, History, Level};

fn all(evidence: &Evidence) -> Vec<Level> {
    evidence.history.iter().flat_map(|history| history.lows.all()).copied().collect()
}

/// Since when the site's births have only taken the place of other blocks, as in a full cache that
/// evicts. `survivors` are all that the site holds, and `old` those that look like a leak.
pub fn plateau(
    evidence: &Evidence,
    cohorts: &Cohorts,
    survivors: &Series,
    old: &Series,
) -> Option<Level> {
    let (lows, size, blocks) =
        (all(evidence), survivors.sum(|it| it.size), survivors.sum(|it| it.blocks));
    // The last blocks that made room for others may be taken for a teardown's.
    let (each, blocks) = (size / blocks, blocks.min(cohorts.most_blocks as f64));
    let is_flat = |lows: &[Level]| {
        let since = evidence.time(lows[0].tick, lows[0].call);
        // A dip in between says nothing, and blocks that die young may be recorded late or never.
        let range = |of: fn(&Level) -> u64, at_end: f64| {
            let highest = lows.iter().map(|low| of(low) as f64).fold(at_end, f64::max);
            highest - of(&lows[0]).min(of(&lows[lows.len() - 1])) as f64
        };
        let added = old.parts.iter().filter(|part| part.first >= since);
        let (more_blocks, more_size) =
            added.fold((0.0, 0.0), |sum, it| (sum.0 + it.blocks, sum.1 + it.size));
        // The level at the end is one block above a low. A cache is bounded by count or by size.
        range(|low| low.blocks, blocks - 1.0) <= (LEAST_SLOPE * more_blocks).floor()
            || range(|low| low.level, each * (blocks - 1.0)) < LEAST_SLOPE * more_size
    };
    let first =
        (0..(lows.len() + 1).saturating_sub(FEWEST_READINGS)).find(|&at| is_flat(&lows[at..]))?;
    Some(lows[first])
}

/// Whether a site's growth only took the place of other sites' blocks, as when weights are converted one
/// by one. Every rise of their `total` counts, so that one large fall hides no leak.
pub fn only_replaces(growth: &Growth, total: &History) -> bool {
    let span = growth.first_birth..=growth.last_birth;
    let lows = Vec::from_iter(total.lows.all().filter(|low| span.contains(&low.tick)));
    let [first, .., last] = lows[..] else { return false };
    let rises = lows.windows(2).map(|pair| pair[1].level.saturating_sub(pair[0].level) as f64);
    let share = last.tick.since(first.tick) as f64 / span.end().since(*span.start()) as f64;
    lows.len() >= FEWEST_READINGS && rises.sum::<f64>() < LEAST_SLOPE * share * growth.total as f64
}

/// The growth of a lowest level that rose steadily from first to last, as that of a queue which
/// falls behind. `kept` is the level at the end of the work.
pub fn climb(evidence: &Evidence, kept: u64) -> Option<Growth> {
    // The first quarter may be start-up.
    let lows = all(evidence);
    climb_of(&lows, evidence, kept).or_else(|| climb_of(&lows[lows.len() / 4..], evidence, kept))
}

fn climb_of(lows: &[Level], evidence: &Evidence, kept: u64) -> Option<Growth> {
    let counters = evidence.counters;
    let lowest = |some: &[Level]| some.iter().copied().min_by_key(|low| low.blocks);
    let parts = Some(FEWEST_REPEATS as usize).filter(|&parts| parts <= lows.len())?;
    let part = |at: usize| &lows[at * lows.len() / parts..(at + 1) * lows.len() / parts];
    let lows: Vec<Level> = (0..parts).map(part).filter_map(lowest).collect();
    let time = |low: &Level| evidence.time(low.tick, low.call);
    let (first, middle, last) = (lows[0], lows[lows.len() / 2], lows[lows.len() - 1]);
    let pace =
        |from: &Level, to: &Level| (to.blocks - from.blocks) as f64 / (time(to) - time(from));
    let blocks = steady_rise(&Vec::from_iter(lows.iter().map(|low| (time(low), low.blocks))))?;
    let quiet = evidence.time(evidence.end, evidence.calls) - time(&last);
    // It is slowing if the second half is slower, and by more than two standard errors too.
    let slowing = SLOWING.min(1.0 - 4.0 / (blocks as f64).sqrt());
    if blocks < ENOUGH_REPEATS
        || pace(&middle, &last) < slowing * pace(&first, &middle)
        || quiet > EPILOGUE * (time(&last) - time(&first))
    {
        return None;
    }
    let calls = last.call.saturating_sub(first.call).max(1) as f64;
    let per_call = last.level.checked_sub(first.level)? as f64 / calls;
    let (began, ended) = (first.call.min(counters.first_call), counters.peak_call.max(last.call));
    Some(Growth {
        per_call,
        blocks_per_call: blocks as f64 / calls,
        total: kept.min((per_call * (ended - began + 1) as f64).round() as u64),
        began,
        ended,
        first_birth: first.tick,
        last_birth: counters.last_birth,
        ..Growth::default()
    })
}
