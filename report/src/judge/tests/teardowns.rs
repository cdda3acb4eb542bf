//! Growth that a teardown frees, at a site whose other blocks come and go.

use super::assert_near;
use crate::judge::play::{Play, RESET, SELF};
use crate::model::Reason;
use crate::model::Verdict;
use gputrack_ledger::Releaser;

/// The application has kept the leaked blocks, and a reset frees them.
fn tear_down_newest_first(play: &mut Play) {
    play.is_application = true;
    play.live.extend(play.leaked.iter().rev());
    play.free_down_to(0, Releaser::Call(RESET));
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
    tear_down_newest_first(&mut play);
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
    assert_eq!(short_run_at_a_shared_site(true).judge().unwrap().reason, Reason::Unsure);
    assert_eq!(short_run_at_a_shared_site(false).verdict(), Some(Verdict::OneTime));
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

/// Of a large start-up, a collector frees a tenth late in the run. Each later block dies soon, or stays.
fn with_late_collection(leaks: bool) -> Play {
    let mut play = Play::run(10_000, 0, 0, |play, call| {
        match call {
            1 => (0..100).for_each(|_| play.keep(1000)),
            8200 => (0..10).for_each(|_| play.free(0, Releaser::Library)),
            _ if call % 100 == 50 => play.keep(1000),
            _ if call % 100 == 60 && !leaks => play.free(play.live.len() - 1, Releaser::Library),
            _ => {}
        }
        play.other_calls(1);
    });
    play.is_application = true;
    play.free_down_to(0, Releaser::Library);
    play
}

#[test]
fn what_comes_and_goes_after_an_old_block_has_died_is_no_part_of_a_teardown() {
    assert_ne!(with_late_collection(false).verdict(), Some(Verdict::Growing));
    assert_near(with_late_collection(true).growth().per_call, 10.0, 0.05);
}

#[test]
fn growth_is_not_called_freed_for_a_large_block_beside_it() {
    for is_freed in [false, true] {
        let mut play =
            Play::run(
                200,
                0,
                0,
                |play, call| {
                    if call == 1 { play.keep(1 << 20) } else { play.leak(100) }
                },
            );
        play.live.extend(play.leaked.iter().filter(|_| is_freed));
        play.free_down_to(0, Releaser::Library);
        assert_eq!(play.growth().freed_by.is_some(), is_freed);
    }
}

/// Each of 200 steps keeps a block beside a temporary. One thread stalls early. Another stalls in step
/// 100, and has its temporary until step 180.
#[test]
fn a_stalled_thread_takes_nothing_from_the_growth_that_a_teardown_frees() {
    let mut stalled = Vec::new();
    let mut play = Play::run(200, 0, 0, |play, step| {
        play.leak(1000);
        play.keep(1000);
        match step {
            20 | 100 => stalled.extend(play.live.pop_back()),
            50 => play.live.extend(stalled.pop()),
            180 => {
                play.live.extend(stalled.last());
                // Its run goes on, with a block that is born when that began.
                let now = std::mem::replace(&mut play.now.tick, stalled[0].1);
                play.keep(1000);
                play.now.tick = now;
            }
            _ => {}
        }
        play.other_calls(100);
        play.free_down_to(0, SELF);
    });
    tear_down_newest_first(&mut play);
    assert_near(play.growth().total as f64, 200_000.0, 0.02);
    assert_near(play.growth().per_call, 1000.0, 0.02);
}
