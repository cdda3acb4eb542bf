//! Every known shape of memory use, played call by call through the ledger's own arithmetic.

use super::*;
use crate::format::tally::{Amount, Moment, Releaser};
use bytemuck::Zeroable;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::VecDeque;

const RESET: u16 = 7;
const SELF: Releaser = Releaser::Call(0);

/// A site, and its live blocks as (size, birth), oldest first.
#[derive(Default)]
struct Play {
    tally: Tally,
    history: Option<History>,
    now: Moment,
    live: VecDeque<(u64, u64)>,
    threads: u64,
    seed: u64,
}

impl Play {
    /// Runs `each` for calls `1..=calls`, on top of `start_up` bytes kept by the first.
    fn run(calls: u64, start_up: u64, seed: u64, mut each: impl FnMut(&mut Self, u64)) -> Self {
        let mut play = Self { seed, threads: 1, ..Self::default() };
        for call in 1..=calls {
            play.now = Moment { call, process_call: call, serial: call as u32, exiting: false };
            if call == 1 && start_up > 0 {
                play.keep(start_up);
                play.live.clear();
            }
            each(&mut play, call);
        }
        play
    }

    fn random(&mut self, below: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 33) % below
    }

    fn prepare(&mut self) {
        if self.history.is_none() && self.tally.needs_history(self.now.call) {
            self.history.insert(History::zeroed()).begin(&self.tally, self.now);
        }
    }

    fn keep(&mut self, size: u64) {
        self.prepare();
        self.tally.add(self.history.as_mut(), Amount { size, blocks: 1 }, self.now);
        self.live.push_back((size, self.now.call));
    }

    fn keep_random(&mut self) {
        let size = 1 + self.random(2000);
        self.keep(size);
    }

    /// Keeps a block that is never freed.
    fn leak(&mut self, size: u64) {
        self.keep(size);
        self.live.pop_back();
    }

    fn free(&mut self, index: usize, releaser: Releaser) {
        let (size, birth) = self.live.remove(index).unwrap();
        self.prepare();
        let amount = Amount { size, blocks: 1 };
        self.tally.remove(self.history.as_mut(), amount, birth, self.now, releaser);
    }

    fn free_down_to(&mut self, count: usize, releaser: Releaser) {
        while self.live.len() > count {
            self.free(0, releaser);
        }
    }

    fn destroy_one_by_one(&mut self) {
        while !self.live.is_empty() {
            self.now.serial += 1;
            self.free(0, Releaser::Call(RESET));
        }
    }

    fn judge(&self) -> Option<Judgement> {
        let is_teardown = &|row| row == u32::from(RESET);
        let run = Run { calls: self.now.call, threads: self.threads, grace: 0, is_teardown };
        judge(self.tally, self.history, run)
    }

    fn verdict(&self) -> Option<Verdict> {
        self.judge().map(|judgement| judgement.shape.verdict())
    }

    #[track_caller]
    fn growth(&self) -> Growth {
        let judgement = self.judge().unwrap();
        *judgement.growth().unwrap_or_else(|| panic!("not growing: {:?}", judgement.shape))
    }
}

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
        assert_eq!(play.judge().unwrap().one_time, base);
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
        assert_eq!(play.judge().unwrap().one_time, base);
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
    fn scattered_allocations_are_one_time(at in prop::collection::btree_set(2..1000u64, 1..6), base in start_up()) {
        let play = Play::run(1000, base, 0, |play, call| if at.contains(&call) { play.keep(1 << 20) });
        assert_eq!(play.verdict(), Some(Verdict::OneTime));
        assert_eq!(play.judge().unwrap().one_time, base + ((at.len() as u64) << 20));
    }

    #[test]
    fn scattered_allocations_leave_a_leaks_rate_exact(at in prop::collection::btree_set(2..500u64, 1..4), base in start_up()) {
        let play = Play::run(500, base, 0, |play, call| {
            play.keep(16);
            if at.contains(&call) { play.keep(1 << 20) }
        });
        assert_eq!(play.growth().per_call, 16.0);
        assert_eq!(play.judge().unwrap().one_time, base + ((at.len() as u64) << 20));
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
        play.destroy_one_by_one();
        assert_eq!(play.verdict(), Some(Verdict::Returned));
    }

    #[test]
    fn handles_left_among_returned_ones_grow(count in 100..2000u64) {
        let mut play = Play::run(count, 0, 0, |play, call| if call % 2 == 0 { play.leak(1) } else { play.keep(1) });
        play.destroy_one_by_one();
        assert_near(play.growth().per_call, 0.5, 0.01);
    }

    #[test]
    fn a_cache_emptied_at_the_end_still_levelled_off(calls in 40..2000u64) {
        let mut play = Play::run(calls, 0, 0, |play, _| {
            play.keep(1);
            play.free_down_to(16, SELF);
        });
        play.destroy_one_by_one();
        assert_eq!((play.verdict(), play.judge().unwrap().tally.peak), (Some(Verdict::LevelledOff), 16));
    }

    #[test]
    fn too_few_calls_are_inconclusive(calls in 2..8u64, base in start_up(), seed: u64) {
        let play = Play::run(calls, base, seed, |play, _| play.keep_random());
        assert!(matches!(play.judge().unwrap().shape, Shape::Inconclusive { calls_needed: 20, .. }));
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
    assert_eq!(kept.verdict(), Some(Verdict::Inconclusive));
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
fn a_few_wildly_uneven_rises_are_inconclusive() {
    let sizes = [10, 9, 1, 12, 2, 9, 40, 3, 1, 25, 7];
    let play = Play::run(11, 0, 0, |play, call| play.keep(sizes[call as usize - 1] << 20));
    assert_eq!(play.verdict(), Some(Verdict::Inconclusive));
}

#[test]
fn a_single_call_is_one_time() {
    assert_eq!(Play::run(1, 4096, 0, |_, _| ()).verdict(), Some(Verdict::OneTime));
}
