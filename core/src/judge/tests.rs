//! Every known shape of memory use gets its verdict and its rate.

use super::play::{Play, RESET, SELF};
use super::{Reason, Teardown};
use crate::format::moment::Releaser;
use crate::report::Verdict;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn start_up() -> impl Strategy<Value = u64> {
    prop_oneof![Just(0), 1_000_000..50_000_000u64]
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value / expected - 1.0).abs() <= tolerance, "{value} is not near {expected}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_fixed_amount_per_call_is_exact(calls in 8..3000u64, size in 1..5000u64, base in start_up()) {
        let play = Play::run(calls, base, 0, |play, _| play.keep(size));
        let growth = play.growth();
        assert_eq!((growth.per_call, growth.blocks_per_call, growth.noise), (size as f64, 1.0, 0.0));
        assert_eq!(play.judge().unwrap().one_time(), base);
    }

    #[test]
    fn random_sizes_give_their_mean(calls in 100..3000u64, base in start_up(), seed: u64) {
        let play = Play::run(calls, base, seed, |play, _| play.keep_random());
        assert_near(play.growth().per_call, 1000.0, 0.25);
    }

    #[test]
    fn every_kth_call_gives_the_mean(k in 2..60u64, rises in 9..100u64, extra in 0..60u64, base in start_up()) {
        let play = Play::run(k * rises + extra, base, 0, |play, call| if call % k == 0 { play.keep(640) });
        assert_near(play.growth().per_call, 640.0 / k as f64, 1e-9);
    }

    #[test]
    fn bursts_give_the_mean(burst in 2..40u64, pause in 1..100u64, rounds in 12..40u64, extra in 0..100u64) {
        let period = burst + pause;
        let play = Play::run(period * rounds + extra, 0, 0, |play, call| if call % period < burst { play.keep(64) });
        assert_near(play.growth().per_call, (64 * burst) as f64 / period as f64, 0.2);
    }

    #[test]
    fn leaks_on_random_calls_are_never_clean(odds in 2..10u64, seed: u64) {
        let play = Play::run(2000, 0, seed, |play, _| if play.random(odds) == 0 { play.keep(100) });
        assert_near(play.growth().per_call, 100.0 / odds as f64, 0.3);
    }

    #[test]
    fn a_leak_from_mid_run_has_its_own_rate(calls in 60..3000u64, share in 20..75u64, base in start_up()) {
        let play = Play::run(calls, base, 0, |play, call| if call > calls * share / 100 { play.keep(48) });
        assert_eq!(play.growth().per_call, 48.0);
        assert_eq!(play.judge().unwrap().one_time(), base);
    }

    #[test]
    fn a_doubling_block_is_amortised(calls in 300..20_000u64, base in start_up()) {
        let play = Play::run(calls, base, 0, |play, call| if call == 1 || (call - 1).is_power_of_two() {
            play.keep(16 * call.next_power_of_two());
            play.free_down_to(1, SELF);
        });
        assert!((15.0..=32.1).contains(&play.growth().per_call));
    }

    #[test]
    fn a_workspace_that_fits_the_largest_request_is_not_growth(calls in 100..20_000u64, seed: u64) {
        let mut largest = 0;
        let play = Play::run(calls, 0, seed, |play, _| {
            let size = 1 + play.random(1_000_000);
            if size > largest {
                largest = size;
                play.keep(size);
                play.free_down_to(1, SELF);
            }
        });
        assert_ne!(play.verdict(), Some(Verdict::Growing));
    }

    #[test]
    fn growth_that_a_teardown_frees_is_still_growth(calls in 20..2000u64, base in start_up()) {
        for (releaser, teardown) in [
            (Releaser::Call(RESET), Teardown::Call(RESET.into())),
            (Releaser::Library, Teardown::Destructor),
        ] {
            let mut play = Play::run(calls, base, 0, |play, _| play.keep(1000));
            play.free_down_to(0, releaser);
            assert_eq!((play.growth().per_call, play.growth().freed_by), (1000.0, Some(teardown)));
        }
    }

    #[test]
    fn a_cache_levels_off(capacity in 4..100usize, factor in 2..30u64, evicts: bool, base in start_up(), seed: u64) {
        let play = Play::run(capacity as u64 * factor + 10, base, seed, |play, call| {
            if evicts || call <= capacity as u64 {
                play.keep(512);
                play.free_down_to(capacity, SELF);
            }
        });
        assert_eq!(play.verdict(), Some(Verdict::LevelledOff));
    }

    #[test]
    fn a_cache_of_random_sizes_is_not_growth(capacity in 4..100usize, factor in 4..40u64, lru: bool, base in start_up(), seed: u64) {
        let play = Play::run(capacity as u64 * factor, base, seed, |play, _| {
            play.keep_random();
            if play.live.len() > capacity {
                let victim = if lru { 0 } else { play.random(capacity as u64) as usize };
                play.free(victim, SELF);
            }
        });
        assert_ne!(play.verdict(), Some(Verdict::Growing));
    }

    #[test]
    fn a_cache_that_fills_ever_more_slowly_is_not_growth(keys in 50..500u64, factor in 4..20u64, seed: u64) {
        let mut seen = std::collections::HashSet::new();
        let play = Play::run(keys * factor, 0, seed, |play, _| if seen.insert(play.random(keys)) { play.keep(256) });
        assert_ne!(play.verdict(), Some(Verdict::Growing));
    }

    #[test]
    fn a_full_cache_that_turns_over_is_not_growth(calls in 50..2000u64) {
        let play = Play::run(calls, 0, 0, |play, call| {
            (0..if call <= 5 { 1000 } else { 1 }).for_each(|_| play.keep(64));
            play.free_down_to(5000, SELF);
        });
        assert_eq!(play.verdict(), Some(Verdict::LevelledOff));
    }

    #[test]
    fn a_flushed_buffer_is_not_growth(k in 5..300u64, flushes in 2..12u64, extra in 0..300u64, even: bool, base in start_up(), seed: u64) {
        let play = Play::run(k * flushes + extra % k, base, seed, |play, call| {
            if even { play.keep(100) } else { play.keep_random() }
            if call % k == 0 {
                play.free_down_to(0, SELF);
            }
        });
        assert_ne!(play.verdict(), Some(Verdict::Growing));
    }

    #[test]
    fn late_frees_are_not_growth(calls in 100..3000u64, odds in 2..20u64, base in start_up(), seed: u64) {
        let play = Play::run(calls, base, seed, |play, _| {
            play.keep_random();
            if play.random(odds) == 0 {
                play.free_down_to(0, Releaser::Worker);
            }
        });
        assert_ne!(play.verdict(), Some(Verdict::Growing));
    }

    #[test]
    fn a_queue_that_falls_behind_is_not_accused(calls in 50..3000u64) {
        let play = Play::run(calls, 0, 0, |play, call| {
            play.keep(100);
            play.free_down_to((call as usize).div_ceil(3), Releaser::Worker);
        });
        assert_eq!(play.verdict(), Some(Verdict::Inconclusive));
    }

    #[test]
    fn scattered_allocations_are_one_time(at in prop::collection::btree_set(2..1000u64, 1..5), base in start_up()) {
        let play = Play::run(1000, base, 0, |play, call| if at.contains(&call) { play.keep(1 << 20) });
        assert_eq!(play.verdict(), Some(Verdict::OneTime));
        assert_eq!(play.judge().unwrap().one_time(), base + ((at.len() as u64) << 20));
    }

    #[test]
    fn scattered_allocations_leave_a_leaks_rate_exact(at in prop::collection::btree_set(2..500u64, 1..4), base in start_up()) {
        let play = Play::run(500, base, 0, |play, call| {
            play.keep(16);
            if at.contains(&call) { play.keep(1 << 20) }
        });
        assert_eq!(play.growth().per_call, 16.0);
        assert_eq!(play.judge().unwrap().one_time(), base + ((at.len() as u64) << 20));
    }

    #[test]
    fn a_leak_outlasts_a_cache_at_its_site(capacity in 5..100u64, calls in 300..2000u64, base in start_up()) {
        let play = Play::run(calls, base, 0, |play, call| play.keep(if call <= capacity { 4112 } else { 16 }));
        assert_eq!(play.growth().per_call, 16.0);
    }

    #[test]
    fn a_leak_shows_under_a_flushed_buffer(k in 5..40u64, calls in 400..3000u64, seed: u64) {
        let play = Play::run(calls, 0, seed, |play, call| {
            play.leak(16);
            play.keep_random();
            if call % k == 0 {
                play.free_down_to(0, SELF);
            }
        });
        assert_eq!(play.growth().per_call, 16.0);
    }

    #[test]
    fn handles_in_use_are_returned(count in 5..2000u64) {
        let mut play = Play::run(count, 0, 0, |play, _| play.keep(1));
        play.is_application = true;
        play.free_down_to(0, Releaser::Call(RESET));
        assert_eq!(play.verdict(), Some(Verdict::Returned));
    }

    #[test]
    fn handles_left_among_returned_ones_grow(count in 100..2000u64) {
        let mut play = Play::run(count, 0, 0, |play, call| if call % 2 == 0 { play.leak(1) } else { play.keep(1) });
        play.is_application = true;
        play.free_down_to(0, Releaser::Call(RESET));
        assert_near(play.growth().per_call, 0.5, 0.01);
    }

    #[test]
    fn a_cache_emptied_at_the_end_still_levelled_off(calls in 40..2000u64) {
        let mut play = Play::run(calls, 0, 0, |play, _| {
            play.keep(1);
            play.free_down_to(16, SELF);
        });
        play.is_application = true;
        play.free_down_to(0, Releaser::Call(RESET));
        assert_eq!((play.verdict(), play.tally.peak), (Some(Verdict::LevelledOff), 16));
    }

    #[test]
    fn too_few_calls_are_inconclusive(calls in 3..8u64, base in start_up(), seed: u64) {
        let play = Play::run(calls, base, seed, |play, _| play.keep_random());
        assert_eq!((play.verdict(), play.judge().unwrap().calls_needed), (Some(Verdict::Inconclusive), Some(20)));
    }

    #[test]
    fn threads_leave_the_rate_exact(calls in 100..2000u64, threads in 2..16u64, seed: u64) {
        let mut play = Play::run(calls, 0, seed, |play, call| {
            // Each call sees some of the others that are in flight as begun.
            play.now.call = (call + play.random(threads)).min(calls);
            play.keep(24);
        });
        (play.threads, play.now.call) = (threads, calls);
        assert_eq!((play.growth().per_call, play.growth().blocks_per_call), (24.0, 1.0));
    }
}

#[test]
fn blocks_that_die_each_cycle_have_no_verdict() {
    let play = Play::run(200, 0, 0, |play, _| {
        play.keep(100);
        play.free_down_to(0, Releaser::Call(RESET));
    });
    assert_eq!(play.verdict(), None);
}

#[test]
fn a_cache_for_each_of_a_few_threads_is_not_growth() {
    let fills = |call: u64| (call - 1) % 500 < 16;
    let kept = Play::run(2000, 0, 0, |play, call| {
        if fills(call) {
            play.keep(512)
        }
    });
    assert_eq!(kept.verdict(), Some(Verdict::LevelledOff));
    let evicting = Play::run(2000, 0, 0, |play, call| {
        play.keep(512);
        if !fills(call) {
            play.free(0, SELF)
        }
    });
    assert_eq!(evicting.verdict(), Some(Verdict::LevelledOff));
}

#[test]
fn one_long_pause_does_not_make_the_next_one_short() {
    let play = Play::run(6900, 0, 0, |play, call| {
        if call <= 1600 || (2400..4600).contains(&call) {
            play.keep(512)
        }
    });
    assert_eq!(play.verdict(), Some(Verdict::Inconclusive));
}

#[test]
fn one_late_rise_does_not_revive_a_start_up() {
    let play = Play::run(10_000, 0, 0, |play, call| {
        if call <= 12 || call == 10_000 {
            play.keep(300)
        }
    });
    assert_eq!(play.verdict(), Some(Verdict::LevelledOff));
}

#[test]
fn uneven_amounts_on_every_call_are_growth() {
    let sizes = [10, 9, 1, 12, 2, 9, 40, 3, 1, 25, 7];
    let play = Play::run(11, 0, 0, |play, call| play.keep(sizes[call as usize - 1] << 20));
    assert_eq!(play.growth().total, 119 << 20);
}

#[test]
fn only_repeated_work_can_leak() {
    let reason = |new_until: u64, has_sizes, size| {
        let mut play = Play::run(200, 0, 0, |play, call| {
            play.now.is_first_time = call <= new_until;
            play.keep(size);
        });
        play.bound.has_sizes = has_sizes;
        play.judge().unwrap().reason
    };
    assert_eq!(
        [200, 100].map(|until| reason(until, false, 1 << 30)),
        [Reason::FirstTimes, Reason::Steady]
    );
    assert_eq!(
        [1000, 1 << 30].map(|size| reason(200, true, size)),
        [Reason::NewSizes, Reason::Steady]
    );
}

#[test]
fn lost_objects_are_a_leak_if_they_are_more_than_a_handful() {
    let verdict = |objects: u64, are_lost: bool| {
        let mut play = Play::run(objects, 0, 0, |play, _| play.leak(1));
        play.is_application = true;
        play.other_calls(1000);
        are_lost.then(|| play.lose_the_leaked());
        play.verdict() == Some(Verdict::Growing)
    };
    assert_eq!([verdict(8, true), verdict(9, true), verdict(500, false)], [false, true, false]);
}

#[test]
fn without_a_search_objects_that_stopped_coming_are_in_doubt() {
    let mut play = Play::run(100, 0, 0, |play, _| play.leak(1));
    play.other_calls(10_000);
    (play.is_application, play.is_unsearched) = (true, true);
    assert_eq!(play.verdict(), Some(Verdict::Inconclusive));
}

#[test]
fn a_librarys_records_of_open_objects_are_no_leak_unless_they_outnumber_them() {
    let reason = |most: u64, verdict: Verdict| {
        let mut play = Play::run(100, 0, 0, |play, _| play.keep(64));
        play.bound.objects = Some((most, verdict));
        play.judge().unwrap().reason
    };
    assert_eq!(reason(100, Verdict::LevelledOff), Reason::ForObjects);
    assert_eq!(reason(100, Verdict::Returned), Reason::KeptForReuse);
    assert_eq!(reason(40, Verdict::LevelledOff), Reason::Steady);
}

#[test]
fn a_single_call_is_one_time() {
    assert_eq!(Play::run(1, 4096, 0, |_, _| ()).verdict(), Some(Verdict::OneTime));
}

/// One request in `rarity` keeps its object until `last`, and one of the others is slow.
fn server_torn_down(rarity: u64, last: u64) -> Play {
    let mut slow = None;
    let mut play = Play::run(1500, 0, 0, |play, call| {
        play.keep(1);
        match call {
            101 => slow = play.live.pop_back(),
            _ if call % rarity == 0 && call <= last => play.leaked.extend(play.live.pop_back()),
            601 => play.live.extend(slow),
            _ => {}
        }
        play.other_calls(1);
        play.free_down_to(0, SELF);
    });
    play.is_application = true;
    play.live.extend(play.leaked.iter().rev());
    play.free_down_to(0, Releaser::Call(RESET));
    play
}

#[test]
fn a_teardown_that_frees_the_newest_first_hides_no_growth_behind_a_slow_request() {
    assert_near(server_torn_down(30, 1500).growth().per_call, 1.0 / 30.0, 0.05);
    assert_ne!(server_torn_down(12, 480).verdict(), Some(Verdict::Growing));
}

#[test]
fn one_batch_makes_no_later_death_usual() {
    let mut play = Play::run(55, 0, 0, |play, call| {
        play.keep(1);
        play.other_calls(1);
        if call == 41 {
            play.free_down_to(0, SELF);
        }
    });
    play.is_application = true;
    play.free_down_to(0, Releaser::Call(RESET));
    assert_eq!(play.verdict(), Some(Verdict::Growing));
}

#[test]
fn a_birth_that_is_charged_before_older_ones_leaves_the_rate_exact() {
    let mut play = Play::run(5023, 0, 0, |play, call| {
        if call == 5023 {
            play.keep(3000);
        }
    });
    for call in (5001..=7000).filter(|&call| call != 5023) {
        (play.now.call, play.now.tick.0, play.now.serial) = (call, call, call as u32);
        play.keep(3000);
    }
    assert_eq!(play.growth().per_call, 3000.0);
}

/// A large buffer is replaced every six steps. Ten of the 24 steps use a small one, and may keep it
/// until teardown.
fn short_run_at_a_shared_site(leaks: bool) -> Play {
    let mut play = Play::default();
    for step in 1..=24 {
        if step * 10 % 24 < 10 {
            play.call();
            play.leak(71);
            if !leaks {
                play.live.extend(play.leaked.pop());
                play.free(play.live.len() - 1, SELF);
            }
        }
        if step % 6 == 1 {
            play.free_down_to(0, SELF);
            play.call();
            play.keep(100_000);
        }
        play.other_calls(2);
    }
    play.other_calls(11);
    play.is_application = true;
    play.live = play.leaked.iter().copied().collect();
    play.free_down_to(0, Releaser::Call(RESET));
    play
}

#[test]
fn a_rise_that_runs_from_old_survivors_into_young_ones_is_no_rest() {
    assert_eq!(short_run_at_a_shared_site(true).judge().unwrap().reason, Reason::MayBeInUse);
    assert_eq!(short_run_at_a_shared_site(false).verdict(), Some(Verdict::OneTime));
}

/// So many threads at once share a site for 4,000 calls. `kept` of the last 1,000 blocks, evenly
/// spaced, stay until teardown.
fn shared_by_threads(threads: u64, kept: u64) -> Play {
    let mut play = Play::run(4000, 0, 0, |play, call| {
        let keeps = call > 3000 && call * kept % 1000 < kept;
        if keeps {
            play.leak(100)
        } else {
            play.keep(100)
        }
        play.other_calls(1);
        play.free_down_to(0, SELF);
    });
    (play.is_application, play.threads) = (true, threads);
    play.live.extend(play.leaked.iter());
    play.free_down_to(0, Releaser::Call(RESET));
    play
}

#[test]
fn the_last_results_of_many_workers_are_not_growth() {
    for (threads, kept) in [(8, 16), (32, 32), (32, 96), (63, 128)] {
        let ruling = shared_by_threads(threads, kept).judge().unwrap();
        assert_eq!(ruling.reason, Reason::PerThread);
        // So many calls would take a real leak past what the workers can end with.
        assert!(ruling.calls_needed.unwrap() * kept / 4000 > 4 * threads);
    }
}

#[test]
fn more_than_the_workers_could_end_with_is_growth() {
    for (threads, kept) in [(1, 32), (4, 12), (8, 40), (32, 200)] {
        assert_eq!(shared_by_threads(threads, kept).judge().unwrap().reason, Reason::Steady);
    }
}

#[test]
fn one_block_for_each_worker_is_not_growth_and_two_are() {
    let reason = |kept: u64| {
        let mut play = Play::run(100 * kept, 0, 0, |play, call| {
            if call % 100 == 0 {
                play.keep(100)
            }
        });
        play.threads = 32;
        play.judge().unwrap().reason
    };
    assert_eq!([32, 64].map(reason), [Reason::PerThread, Reason::Steady]);
}

#[test]
fn what_workers_lose_is_growth_however_many_they_are() {
    let mut play = Play::run(4000, 0, 0, |play, call| {
        if call % 200 == 0 {
            play.leak(100)
        } else {
            play.keep(100)
        }
        play.free_down_to(0, SELF);
    });
    (play.is_application, play.threads) = (true, 32);
    play.lose_the_leaked();
    assert_eq!(play.verdict(), Some(Verdict::Growing));
}

#[test]
fn what_a_site_keeps_while_it_turns_over_is_no_batch() {
    let verdict = |period: u64| {
        let mut play = Play::run(80 * period, 0, 0, |play, call| {
            if call % period == 0 {
                play.leak(100)
            } else {
                play.keep(100)
            }
            play.free_down_to(0, SELF);
        });
        play.is_application = true;
        play.live.extend(play.leaked.iter());
        play.free_down_to(0, Releaser::Call(RESET));
        play.verdict()
    };
    assert_eq!([1, 50].map(verdict), [Some(Verdict::Returned), Some(Verdict::Growing)]);
}

/// The application makes an object at each of these ticks, and holds them until `end`.
fn held_from(set_up_calls: u64, births: &[u64], end: u64) -> Option<Verdict> {
    let mut play = Play::run(set_up_calls, 0, 0, |_, _| ());
    play.is_application = true;
    for birth in births {
        play.other_calls(birth - 1 - play.now.tick.0);
        play.call();
        play.keep(100);
    }
    play.other_calls(end - play.now.tick.0);
    play.judge().map(|ruling| ruling.verdict())
}

#[test]
fn a_random_leak_that_thins_out_by_chance_has_not_levelled_off() {
    let births = [
        52, 134, 200, 234, 342, 394, 398, 446, 456, 458, 464, 494, 530, 538, 646, 656, 684, 688,
        712, 720, 760, 838, 879, 1032, 1097, 1103, 1114, 1254, 1392, 1417, 1462, 1486, 1596, 1690,
        1898, 2122,
    ];
    assert_eq!(held_from(100, &births.map(|tick| tick + 100), 2269), Some(Verdict::Inconclusive));
    assert_eq!(held_from(100, &births.map(|tick| tick + 100), 9000), Some(Verdict::LevelledOff));
}

#[test]
fn set_up_does_not_hide_that_every_later_call_kept_something() {
    let births = [349, 352, 355, 360, 363, 366, 371, 374, 377, 404];
    for set_up_calls in [0, 1, 50] {
        assert_eq!(held_from(set_up_calls, &births, 406), Some(Verdict::Inconclusive));
        assert_eq!(held_from(set_up_calls, &births, 900), Some(Verdict::LevelledOff));
    }
}
