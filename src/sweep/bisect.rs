//! Which version to run next. A leak may come and go again within a range, so clean ends do not
//! make it clean.

use super::table::State;

/// If this many give no answer and none gives one, the fault is the command's.
const HOPELESS: usize = 5;

pub fn next(states: &[State]) -> Option<usize> {
    let known = Vec::from_iter((0..states.len()).filter(|&at| states[at].is_known()));
    if known.is_empty()
        && states.iter().filter(|&&state| state != State::NotRun).count() >= HOPELESS
    {
        return None;
    }
    let is_open = |&at: &usize| states[at] == State::NotRun;
    let has_leak = states.contains(&State::Leaks);
    if let Some(end) = [states.len() - 1, 0].into_iter().find(is_open).filter(|_| !has_leak) {
        return Some(end);
    }
    // What lies beyond the range counts as clean.
    let leaks = |at: Option<usize>| at.is_some_and(|at| states[at] == State::Leaks);
    let edges = Vec::from_iter([None].into_iter().chain(known.into_iter().map(Some)).chain([None]));
    let gaps = edges.windows(2).filter(|gap| !has_leak || leaks(gap[0]) != leaks(gap[1]));
    let gaps = gaps.map(|gap| gap[0].map_or(0, |at| at + 1)..gap[1].unwrap_or(states.len()));
    let widest = gaps.map(|gap| Vec::from_iter(gap.filter(is_open))).rev().max_by_key(Vec::len)?;
    widest.get(widest.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use State::{Clean, Leaks, NotRun, NotStarted};

    fn search(truth: &[State]) -> Vec<State> {
        let mut seen = vec![NotRun; truth.len()];
        while let Some(at) = next(&seen) {
            seen[at] = truth[at];
        }
        seen
    }

    #[test]
    fn both_ends_of_any_bad_stretch_are_found_and_of_a_long_one_in_few_runs() {
        for (first, last) in (0..32).flat_map(|first| (first..32).map(move |last| (first, last))) {
            let truth = Vec::from_iter(
                (0..32).map(|at| if (first..=last).contains(&at) { Leaks } else { Clean }),
            );
            let seen = search(&truth);
            for at in [first.max(1) - 1, first, last, (last + 1).min(31)] {
                assert_eq!(seen[at], truth[at], "{first}..={last}");
            }
            let runs = seen.iter().filter(|&&state| state != NotRun).count();
            assert!(last - first < 7 || runs <= 12, "{runs} runs for {first}..={last}");
        }
    }

    #[test]
    fn a_version_that_fails_is_stepped_around_and_a_command_that_does_is_given_up() {
        let truth = [Clean, Clean, Clean, NotStarted, Leaks, Leaks, Leaks];
        assert_eq!(search(&truth)[2..=4], truth[2..=4]);
        assert_eq!(
            search(&[NotStarted; 30]).iter().filter(|&&state| state != NotRun).count(),
            HOPELESS
        );
    }
}
