//! Single histories that lie near the line between two verdicts.

use crate::judge::Objects;
use crate::judge::play::{Play, RESET};
use crate::model::Reason;
use crate::model::Verdict;
use gputrack_ledger::Releaser;

#[test]
fn blocks_that_die_each_cycle_have_no_verdict() {
    let play = Play::run(200, 0, 0, |play, _| {
        play.keep(100);
        play.free_down_to(0, Releaser::Call(RESET));
    });
    assert_eq!(play.verdict(), None);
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
        play.bound.objects = Some(Objects { most, verdict, last_peak: play.now.tick });
        play.judge().unwrap().reason
    };
    assert_eq!(reason(100, Verdict::LevelledOff), Reason::WithObjects(Verdict::LevelledOff));
    assert_eq!(reason(100, Verdict::Returned), Reason::WithObjects(Verdict::Inconclusive));
    assert_eq!(reason(40, Verdict::LevelledOff), Reason::Steady);
}

#[test]
fn a_single_call_is_one_time() {
    assert_eq!(Play::run(1, 4096, 0, |_, _| ()).verdict(), Some(Verdict::OneTime));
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
    play.judge().map(|judgement| judgement.verdict())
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
