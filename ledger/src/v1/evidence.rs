//! What a site of version 1 tells of the evidence that this release records.
//!
//! It has its record levels, and by the API's calls the bytes that survive. Its clock is all GPU
//! calls, it knows of no first time, and it can't say which blocks are lost.

use super::counters::{self as old, BUCKETS, Mark};
use crate::cohorts::{Cohort, Lives};
use crate::counters::Counters;
use crate::history::{History, Level};
use crate::moment::{Moment, Releaser, Tick};
use bytemuck::Zeroable;

/// The site at the end of a run in which its source had so many calls.
pub fn upgrade(
    mut counters: old::Counters,
    mut history: Option<old::History>,
    calls: u64,
) -> (Counters, Option<History>) {
    counters.advance(history.as_mut(), calls.max(counters.cycle).saturating_add(1));
    let old::Counters { level, cycle, peak, peak_call, first_level, first_call, born, .. } =
        counters;
    let old::Counters { process_call, fall_at_exit, blocks, new_peaks, feeds, .. } = counters;
    let has_emptied = history.is_none_or(|history| {
        let done = &history.buckets[..history.bucket_of(calls).min(BUCKETS)];
        done[done.len() / 2..].iter().any(|bucket| bucket.low == 0)
    });
    let upgraded = Counters {
        streak: if has_emptied { 0 } else { feeds },
        level,
        // Closing it again changes nothing.
        cycle: cycle - 1,
        peak,
        peak_call,
        first_level,
        first_call,
        born,
        calls: feeds.into(),
        process_call,
        last_birth: Tick(process_call),
        fall_at_exit,
        blocks,
        new_peaks,
        ..Counters::default()
    };
    (upgraded, history.map(|history| upgrade_history(&counters, &history)))
}

fn upgrade_history(counters: &old::Counters, old: &old::History) -> History {
    let (mut history, marks) = (History::zeroed(), old.rises());
    history.curve.shift = old.shift.into();
    history.curve.levels = old.buckets.map(|bucket| bucket.level);
    for &Mark { call, process_call, level, blocks, .. } in &marks {
        let peak = Level { tick: Tick(process_call), call, level, blocks: blocks.into() };
        history.note_peak(peak, counters.first_level);
        history.cohorts.most_blocks = history.cohorts.most_blocks.max(peak.blocks);
    }
    let has_deaths = counters.born > counters.blocks.into();
    let is_torn_down =
        counters.level < counters.peak / 4 * 3 && old.releases.total >= counters.peak / 4;
    let releaser = if old.releases.by_library >= old.releases.total / 2 {
        Releaser::Library
    } else if old.freed_by_workers >= counters.peak / 4 {
        Releaser::Application
    } else {
        Releaser::Call(old.releases.largest_source as u16)
    };
    let has_survivors = old.buckets.iter().filter(|bucket| bucket.survivors > 0).count() > 1;
    if has_deaths && has_survivors {
        from_survivors(counters, old, &marks).for_each(|cohort| history.cohorts.push(cohort));
        // Lives were not measured. Survivors of the first half are taken for old.
        let span = counters
            .process_call
            .saturating_sub(marks.first().map_or(0, |first| first.process_call));
        history.cohorts.dead = Lives { longest: span / 4, sum: u64::MAX, count: 0 };
    } else if !has_deaths || (is_torn_down && counters.born <= 2 * history.cohorts.most_blocks) {
        from_rises(counters, &marks, has_deaths).for_each(|cohort| history.cohorts.push(cohort));
        let now = Moment {
            tick: Tick(counters.process_call),
            exiting: counters.fall_at_exit > 0,
            ..Moment::default()
        };
        let longest = if has_deaths { counters.process_call } else { 0 };
        history.cohorts.note_release(Lives { longest, sum: 0, count: 0 }, now, releaser);
    }
    history
}

/// Where no block died before the end, each rise is of blocks that survived.
fn from_rises(
    counters: &old::Counters,
    marks: &[Mark],
    is_released: bool,
) -> impl Iterator<Item = Cohort> {
    let start = Mark { call: counters.first_call, ..Mark::default() };
    std::iter::once(start).chain(marks.iter().copied()).zip(marks).map(move |(from, to)| {
        let rises = u64::from(to.index - from.index);
        let mut cohort = Cohort::default();
        (cohort.last, cohort.last_call) = (Tick(to.process_call), to.call);
        let first = |from: u64, to: u64| from.saturating_add(to.saturating_sub(from) / rises);
        (cohort.first, cohort.first_call) = match from.index {
            0 => (Tick(to.process_call.saturating_sub(rises - 1)), from.call),
            _ => (Tick(first(from.process_call, to.process_call)), first(from.call, to.call)),
        };
        cohort.calls = to.feeds.wrapping_sub(from.feeds);
        let amount = (to.level.saturating_sub(from.level), to.blocks.saturating_sub(from.blocks));
        match is_released {
            true => (cohort.released_size, cohort.released_blocks) = amount,
            false => (cohort.size, cohort.blocks) = amount,
        }
        cohort
    })
}

/// The API's calls are taken to be evenly spread between the first mark and the last birth.
fn from_survivors(
    counters: &old::Counters,
    old: &old::History,
    marks: &[Mark],
) -> impl Iterator<Item = Cohort> {
    let start = marks.first().copied().unwrap_or_default();
    let last = (0..BUCKETS).rfind(|&index| old.buckets[index].survivors > 0).unwrap_or(0);
    let calls = old.span_of(last).1.min(counters.cycle).saturating_sub(start.call).max(1);
    let pace = counters.process_call.saturating_sub(start.process_call) as f64 / calls as f64;
    let tick = move |call: u64| {
        Tick(
            start
                .process_call
                .saturating_add((call.saturating_sub(start.call) as f64 * pace) as u64),
        )
    };
    let cohort = move |first_call: u64, last_call: u64, size: u64| {
        let mut cohort = Cohort::default();
        (cohort.first_call, cohort.last_call, cohort.size) = (first_call, last_call, size);
        (cohort.first, cohort.last) = (tick(first_call), tick(last_call));
        cohort.blocks =
            (size as f64 / counters.level as f64 * f64::from(counters.blocks)).round() as u32;
        cohort.calls = last_call.saturating_sub(first_call).saturating_add(1) as u32;
        cohort
    };
    let in_buckets = old.buckets.iter().fold(0, |sum, bucket| bucket.survivors.saturating_add(sum));
    let earlier = cohort(
        counters.first_call,
        old.since.saturating_sub(1),
        counters.level.saturating_sub(in_buckets),
    );
    let later = old.buckets.iter().enumerate().map(move |(index, bucket)| {
        let (before, last) = old.span_of(index);
        cohort(before.saturating_add(1).max(old.since), last.min(counters.cycle), bucket.survivors)
    });
    std::iter::once(earlier).chain(later).filter(|cohort| cohort.size > 0)
}
