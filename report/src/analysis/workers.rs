//! The private memory of a process's forked workers, which `run` reads from outside.
//!
//! There are no blocks to judge, only the sum over all workers. It is set against the process's GPU
//! calls, so what workers do while the process waits for them, such as starting up, is one step.

use crate::judge::steady_rise;
use crate::judge::thresholds::{
    EPILOGUE, FEWEST_READINGS, FEWEST_REPEATS, MARGIN, RESIDENT_DRIFT, TEARDOWN, TOLERANCE,
};
use crate::model::{Blame, Breakdown, Finding, FindingKey, Report, Resource, Timing, Verdict};

/// A worker's start-up is taken to be over after this part of the GPU calls that it lives through.
const START_UP: u64 = 64;

/// In bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WorkerMemory {
    pub private: u64,
    /// What is still shared with the parent, until one of them writes to it.
    pub inherited: u64,
}

/// All of a process's workers at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkerReading {
    /// In seconds since 1970.
    pub date: f64,
    pub workers: u64,
    pub memory: WorkerMemory,
}

#[derive(Clone, Copy)]
struct Level {
    time: f64,
    calls: u64,
    workers: u64,
    memory: WorkerMemory,
}

/// Adds them to the report of one process, and says whether there was anything to add.
pub fn add(report: &mut Report, readings: &[WorkerReading]) -> bool {
    let calls = report.gpu_calls();
    let Some(breakdown) = &mut report.breakdown else { return false };
    let levels = by_calls(breakdown, readings);
    let late = levels.iter().filter(|level| is_late(level.calls, calls));
    breakdown.workers = late.map(|level| level.memory.private).max();
    let has_any = breakdown.workers.is_some();
    report.findings.extend(growth(&levels, calls));
    has_any
}

/// Whether no more than a last stretch of the program, such as an evaluation, can be left.
fn is_late(call: u64, calls: u64) -> bool {
    (1.0 + EPILOGUE) * call as f64 >= calls as f64
}

/// The last reading for each number of calls. The process reads its own as soon as it goes on after
/// a wait, so the calls up to its next reading came early in between.
fn by_calls(breakdown: &Breakdown, readings: &[WorkerReading]) -> Vec<Level> {
    let level = |&WorkerReading { date, workers, memory }: &WorkerReading| {
        let time = date - breakdown.started;
        let next = breakdown.timeline.partition_point(|reading| reading.time < time);
        Some(Level { time, calls: breakdown.timeline.get(next)?.calls, workers, memory })
    };
    let levels: Vec<Level> = readings.iter().filter_map(level).collect();
    levels.chunk_by(|one, next| one.calls == next.calls).filter_map(<[_]>::last).copied().collect()
}

/// It grows if its lowest level from then on rose steadily through most of the work. So workers
/// that are replaced at each epoch, and give their memory back, do not.
fn growth(levels: &[Level], calls: u64) -> Option<Finding> {
    let highest = levels.iter().map(|level| level.memory.private).max()?;
    let is_high = |it: &Level| it.memory.private as f64 >= (1.0 - TOLERANCE) * highest as f64;
    let levels = &levels[..=levels.iter().rposition(is_high)?];
    let (first, last) = (levels[0], levels[levels.len() - 1]);
    let span = last.calls.saturating_sub(first.calls);
    let from = |call: u64| &levels[levels.partition_point(|level| level.calls < call)..];

    let (settled, stretches) = (span - span / TEARDOWN, FEWEST_READINGS as u64);
    let rest = |left: u64| from(last.calls - settled / stretches * left);
    (is_late(span, calls) && rest(stretches).len() as f64 >= FEWEST_REPEATS).then_some(())?;
    let lowest = |later: &[Level]| {
        Some((later.first()?.calls as f64, later.iter().map(|it| it.memory.private).min()?))
    };
    let mut lows: Vec<_> = (0..=stretches).rev().filter_map(|left| lowest(rest(left))).collect();
    lows.dedup();
    let drift = RESIDENT_DRIFT.saturating_mul(rest(stretches).first()?.workers);
    steady_rise(&lows).filter(|&rise| rise > drift)?;
    Some(finding(from(first.calls + span / START_UP + 1), calls))
}

/// From the levels of its rise, of which there are several.
fn finding(levels: &[Level], calls: u64) -> Finding {
    let (first, last) = (levels[0], levels[levels.len() - 1]);
    let rise = last.memory.private.saturating_sub(first.memory.private) as f64;
    let copied = first.memory.inherited.saturating_sub(last.memory.inherited) as f64;
    Finding {
        key: FindingKey { in_workers: true, ..FindingKey::heap(Resource::Host) },
        verdict: Verdict::Growing,
        per_call: rise / last.calls.saturating_sub(first.calls).max(1) as f64,
        one_time: first.memory.private,
        calls,
        curve: levels.iter().map(|level| (level.calls, level.memory.private)).collect(),
        timing: Timing {
            since: Some(first.time),
            per_hour: (3600.0 * rise / (last.time - first.time)).round(),
            last_rose: Some(last.time),
            still_rising: last.calls as f64 >= (1.0 - TOLERANCE) * calls as f64,
        },
        blame: Some(Blame::Workers { count: last.workers, are_copies: MARGIN * copied >= rise }),
        ..Finding::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALLS: u64 = 100_000;

    /// Two workers' growth in MB, from their level in MB at each part of the work.
    fn grown(level: impl Fn(f64) -> f64) -> Option<u64> {
        let at = |hundredth: u64| {
            let time = hundredth as f64 / 100.0;
            let memory = WorkerMemory { private: (1e6 * level(time)) as u64, inherited: 0 };
            Level { time, calls: hundredth * CALLS / 100, workers: 2, memory }
        };
        growth(&Vec::from_iter((0..=100).map(at)), CALLS).map(|it| it.total() / 1_000_000)
    }

    #[test]
    fn a_rise_through_the_work_is_growth_and_its_start_up_is_left_out() {
        assert_eq!(grown(|at| 500.0 * at), Some(490));
        assert_eq!(grown(|at| if at == 0.0 { 0.0 } else { 900.0 + 500.0 * at }), Some(490));
        assert_eq!(grown(|at| if at > 0.8 { 10.0 } else { 500.0 * at }), Some(390));
        // Pages that are touched at random are ever more seldom new.
        assert_eq!(grown(|at| 500.0 * (1.0 - (-1.2 * at).exp())), Some(337));
    }

    #[test]
    fn what_is_bounded_or_small_is_not() {
        assert_eq!(grown(|at| 20.0 + 30.0 * at), None);
        assert_eq!(grown(|at| 300.0 + 250.0 * (997.0 * at).sin()), None);
        for part in (1..=80).map(|hundredth| f64::from(hundredth) / 100.0) {
            assert_eq!(grown(|at| 500.0 * (at / part).min(1.0)), None, "full at {part}");
            assert_eq!(grown(|at| if at < part { 20.0 } else { 500.0 }), None, "step at {part}");
        }
        for epochs in 2..=30 {
            assert_eq!(grown(|at| 500.0 * (at * f64::from(epochs)).fract()), None, "{epochs}");
        }
    }
}
