//! What threads keep for themselves, against what they leak.

use crate::judge::play::{Play, RESET, SELF};
use crate::model::Reason;
use crate::model::Verdict;
use gputrack_ledger::Releaser;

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
        let judgement = shared_by_threads(threads, kept).judge().unwrap();
        assert_eq!(judgement.reason, Reason::PerThread);
        // So many calls would take a real leak past what the workers can end with.
        assert!(judgement.calls_needed.unwrap() * kept / 4000 > 4 * threads);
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
