//! The laws of docs/verdicts.md, on generated programs. The last, on stacks, needs the shim.

use super::assert_near;
use super::programs::{Queue, cache, queue};
use crate::judge::play::{Play, SELF};
use crate::judge::{Cycle, Objects};
use crate::model::Verdict;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

const GROWING: Option<Verdict> = Some(Verdict::Growing);

/// A step of this program has `calls` calls for each of its objects. It either launches kernels, or
/// makes temporaries at several sites.
fn worked(objects: u64, calls: u64, steps: u64, has_temporaries: bool) -> Play {
    let mut play = Play::run(0, 0, 0, |_, _| ());
    play.is_application = true;
    work(&mut play, objects * calls, steps, has_temporaries);
    play
}

fn work(play: &mut Play, period: u64, steps: u64, has_temporaries: bool) {
    let first_birth = play.now.tick;
    play.other_calls(period * steps);
    play.work.calls.computed += period * steps;
    let cycle = Cycle { first_birth, last_birth: play.now.tick, period, turns: steps };
    play.work.cycles = vec![cycle; if has_temporaries { 5 } else { 0 }];
}

proptest! {
    #![proptest_config(crate::judge::play::repeatable())]

    #[test]
    fn a_level_that_stopped_rising_is_not_growing_however_old_its_blocks(cache in cache(), times in 2..25u64) {
        let full = cache.steps_to_fill();
        prop_assert_ne!(cache.play(full * times, None).0.verdict(), GROWING);
    }

    #[test]
    fn a_leak_beside_a_full_cache_is_not_silent(cache in cache(), times in 10..25u64, period in 1..8u64) {
        let steps = cache.steps_to_fill() * times + 30 * period;
        let verdict = cache.play(steps, Some(period)).0.verdict().unwrap();
        prop_assert!(verdict <= Verdict::Inconclusive, "{verdict}");
    }

    #[test]
    fn a_level_that_rose_steadily_is_growing_however_young_its_blocks(queue in queue(), misses in 400..1000u64) {
        let steps = queue.period * misses;
        assert_near(queue.play(steps, usize::MAX).growth().per_call, 1000.0 / queue.period as f64, 0.3);
        prop_assert_ne!(queue.play(steps, misses as usize / 2).verdict(), GROWING);
    }

    #[test]
    fn a_queue_that_has_only_begun_to_lag_has_not_levelled_off(queue in queue(), misses in 10..100u64) {
        let queue = Queue { is_random: false, ..queue };
        prop_assert!(queue.play(queue.period * misses, usize::MAX).verdict().unwrap() <= Verdict::Inconclusive);
    }

    #[test]
    fn rate_times_span_is_the_rise(cache in cache(), queue in queue(), repeats in 100..600u64, period in 1..8u64) {
        for play in [cache.play(repeats * period, Some(period)).0, queue.play(repeats * queue.period, usize::MAX)] {
            if let Some(growth) = play.judge().and_then(|judgement| judgement.growth) {

                assert_near(growth.per_call * growth.span(), growth.total as f64, 0.1);
            }
        }
    }

    #[test]
    fn one_burst_is_one_time_and_a_leak_if_it_comes_again(
        objects in 9..150u64, calls in 2..20u64, steps in 40..400u64, has_temporaries: bool, converts: bool,
    ) {
        let copy = |play: &mut Play| for _ in 0..objects {
            play.call();
            play.leak(1000);
            play.other_calls(1);
            play.work.calls.computed += u64::from(converts && has_temporaries);
        };
        let mut play = worked(objects, calls, steps, has_temporaries);
        copy(&mut play);
        prop_assert_eq!(play.verdict(), Some(Verdict::OneTime));
        play.lose_the_leaked();
        prop_assert_eq!(play.verdict(), GROWING);

        let mut play = worked(objects, calls, 0, has_temporaries);
        for _ in 0..20 {
            work(&mut play, objects * calls, steps / 20, has_temporaries);
            copy(&mut play);
        }
        prop_assert_eq!(play.verdict(), GROWING);
    }

    #[test]
    fn a_last_loop_is_no_copy_where_nothing_was_computed(objects in 20..150u64, calls in 2..20u64, steps in 40..400u64) {
        let mut play = worked(objects, calls, steps, true);
        play.work.calls.computed = 0;
        for _ in 0..objects {
            play.call();
            play.leak(1000);
        }
        prop_assert_eq!(play.verdict(), GROWING);
    }

    #[test]
    fn a_short_last_phase_with_work_of_its_own_can_leak(calls in 2..200u64, steps in 400..4000u64, last in 20..60u64, has_temporaries: bool) {
        let mut play = worked(1, calls, steps, has_temporaries);
        for _ in 0..last {
            play.call();
            play.leak(1000);
            work(&mut play, calls / 2, 1, has_temporaries);
        }
        prop_assert_eq!(play.verdict(), GROWING);
    }

    #[test]
    fn a_rise_that_its_own_loop_outlasts_is_no_leak(rises in 40..200u64, calls in 2..200u64, goes_on: bool) {
        let mut play = worked(1, calls, 0, false);
        let first_birth = play.now.tick;
        for _ in 0..rises {
            play.call();
            play.leak(1000);
            work(&mut play, calls, 1, false);
        }
        let own = Cycle { first_birth, last_birth: play.now.tick, period: calls, turns: rises };
        work(&mut play, calls, rises * 2 / 5, true);
        let last_birth = if goes_on { play.now.tick } else { own.last_birth };
        play.work.cycles.push(Cycle { last_birth, ..own });
        prop_assert_eq!(play.verdict() == GROWING, !goes_on);
    }

    #[test]
    fn a_few_calls_of_a_start_up_are_no_doubt_once_the_work_has_run(calls in 3..7u64, steps in 100..400u64) {
        let mut play = Play::run(calls, 0, 0, |play, _| play.keep(1000));
        prop_assert_eq!(play.verdict(), Some(Verdict::Inconclusive));
        play.work.earlier.push((play.now.tick, play.work.calls));
        work(&mut play, 10, steps, true);
        prop_assert!(play.verdict() > Some(Verdict::Inconclusive));
    }

    #[test]
    fn what_a_library_keeps_before_the_loops_is_start_up(calls in 20..200u64, has_own_loop: bool) {
        let mut play = Play::run(calls, 0, 0, |play, _| play.leak(1000));
        play.work.began.0 = if has_own_loop { 2 } else { play.now.tick.0 + 2 };
        work(&mut play, 1, calls / 2, true);
        prop_assert_eq!(play.verdict() == GROWING, has_own_loop);
        play.lose_the_leaked();
        prop_assert_eq!(play.verdict(), GROWING);
    }

    #[test]
    fn what_is_queued_at_the_end_is_no_leak_unless_the_program_has_waited(queued in 10..1000u64, period in 1..10u64) {
        let play = |calls: u64, waits: bool| {
            let mut play = Play::run(calls, 0, 0, |play, call| {
                play.leak(1);
                play.work.calls.computed += 1;
                play.work.calls.waited += u64::from((waits && call % period == 0) || call == calls);
            });
            (play.is_application, play.is_for_queued_work) = (true, true);
            play.judge().unwrap()
        };
        let unwaited = play(queued, false);
        prop_assert_eq!(unwaited.verdict(), Verdict::Inconclusive);
        prop_assert_eq!(play(unwaited.calls_needed.unwrap(), false).verdict(), Verdict::Growing);
        prop_assert_eq!(play(queued + 30, true).verdict(), Verdict::Growing);
    }

    #[test]
    fn bookkeeping_has_the_verdict_of_its_objects(most in 300..5000u64, doubles: bool) {
        // The library has a record for each object, or one table that doubles.
        let verdict = |calls: u64| {
            let mut last_peak = Default::default();
            let mut play = Play::run(calls, 0, 0, |play, call| {
                if !doubles {
                    play.keep(64);
                } else if call.is_power_of_two() {
                    play.keep(16 * call);
                    play.free_down_to(1, SELF);
                }
                last_peak = if call <= most { play.now.tick } else { last_peak };
            });
            play.bound.objects = Some(Objects { verdict: Verdict::LevelledOff, most, last_peak });
            play.verdict()
        };
        prop_assert_eq!([verdict(most), verdict(4 * most)], [Some(Verdict::LevelledOff), GROWING]);
    }

    #[test]
    fn more_of_a_healthy_run_stays_healthy(cache in cache(), times in 2..8u64) {
        let steps = cache.steps_to_fill() * times;
        if cache.play(steps, None).0.verdict() > Some(Verdict::Inconclusive) {
            for more in [2, 3, 10] {
                prop_assert!(cache.play(steps * more, None).0.verdict() > Some(Verdict::Inconclusive), "{more}");
            }
        }
    }

    #[test]
    fn advice_comes_true(cache in cache(), queue in queue(), steps in 3..1500u64, period in 1..40u64) {
        let programs: [&dyn Fn(u64) -> Play; 3] = [
            &|steps| cache.play(steps, None).0,
            &|steps| queue.play(steps, usize::MAX),
            &|steps| Play::run(steps, 0, 0, |play, call| if call % period == 0 { play.leak(100) }),
        ];
        for (number, program) in programs.iter().enumerate() {
            let short = program(steps);
            if let Some(needed) = short.judge().and_then(|judgement| judgement.calls_needed) {
                prop_assert!(needed > short.now.call);
                let long = program(steps * needed.div_ceil(short.now.call)).judge().unwrap();
                prop_assert_ne!(long.verdict(), Verdict::Inconclusive, "{} {:?} {:?}", number, short.judge(), long);
            }
        }
    }
}

#[test]
fn fewer_than_a_tenth_of_full_caches_are_in_doubt() {
    let mut runner = TestRunner::deterministic();
    let mut is_doubted = |_: &u32| {
        let (cache, times) = (cache(), 2..20u64).new_tree(&mut runner).unwrap().current();
        let full = cache.steps_to_fill();
        cache.play(full * times, None).0.verdict() == Some(Verdict::Inconclusive)
    };
    let doubted = (0..300).filter(&mut is_doubted).count();
    println!("{doubted} of 300 are in doubt");
    assert!(doubted < 30, "{doubted} of 300");
}

#[test]
fn a_few_calls_that_each_keep_something_after_the_first_are_in_doubt() {
    for calls in 4..8 {
        let play = Play::run(calls, 0, 0, |play, call| {
            if call > 1 {
                play.leak(208)
            }
        });
        assert_eq!(play.verdict(), Some(Verdict::Inconclusive));
    }
}

/// A quarter of its blocks stay, so the silence is three waits for a survivor, and twelve for a birth.
#[test]
fn a_few_survivors_are_no_leak_once_their_loop_goes_on_without_the_site() {
    for (goes_on, verdict) in [(true, Verdict::Inconclusive), (false, Verdict::Growing)] {
        let mut play = worked(1, 20, 0, false);
        let first_birth = play.now.tick;
        for step in 0..44 {
            play.call();
            if step % 4 == 3 {
                play.leak(1000);
            } else {
                play.keep(1000);
                play.free(0, SELF);
            }
            work(&mut play, 20, 1, false);
        }
        let own = Cycle { first_birth, last_birth: play.now.tick, period: 20, turns: 44 };
        work(&mut play, 20, 12, true);
        let last_birth = if goes_on { play.now.tick } else { own.last_birth };
        play.work.cycles.push(Cycle { last_birth, ..own });
        assert_eq!(play.verdict(), Some(verdict));
    }
}
