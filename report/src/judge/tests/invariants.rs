//! What must never change a leak's verdict, whatever the leak.

use crate::judge::play::{Play, RESET};
use crate::model::Verdict;
use gputrack_ledger::Releaser;
use proptest::prelude::*;

/// A loop that loses a block on every `period`-th step.
#[derive(Clone, Debug)]
struct Leak {
    losses: u64,
    period: u64,
    /// Other APIs' calls in each step.
    work: u64,
    is_application: bool,
}

/// What the site's healthy callers do on each step.
#[derive(Clone, Copy, Debug)]
enum Traffic {
    None,
    Queue(usize),
    Flushed(usize),
    Evicting(usize),
}

fn leak() -> impl Strategy<Value = Leak> {
    (12..300u64, 1..30u64, 1..20u64, any::<bool>()).prop_map(
        |(losses, period, work, is_application)| Leak { losses, period, work, is_application },
    )
}

impl Leak {
    fn steps(&self) -> u64 {
        self.losses * self.period
    }

    fn begin(&self, seed: u64) -> Play {
        let mut play = Play::run(0, 0, seed, |_, _| ());
        play.is_application = self.is_application;
        play
    }

    fn play(&self, play: &mut Play, traffic: Traffic, leaks: bool) {
        for step in 1..=self.steps() {
            play.call();
            if leaks && step % self.period == 0 {
                play.leak(100);
            }
            match traffic {
                Traffic::None => {}
                Traffic::Queue(length) => {
                    play.keep_random();
                    play.free_down_to(length, Releaser::Call(1));
                }
                Traffic::Flushed(length) => {
                    play.keep_random();
                    play.free_down_to(
                        if play.live.len() < length { length } else { 0 },
                        Releaser::Call(1),
                    );
                }
                Traffic::Evicting(length) => {
                    play.keep_random();
                    if play.live.len() > length {
                        let victim = play.random(length as u64) as usize;
                        play.free(victim, Releaser::Call(1));
                    }
                }
            }
            play.other_calls(self.work);
        }
    }

    fn alone(&self) -> Play {
        let mut play = self.begin(0);
        self.play(&mut play, Traffic::None, true);
        play
    }
}

const GROWING: Option<Verdict> = Some(Verdict::Growing);

proptest! {
    #![proptest_config(crate::judge::play::repeatable())]

    #[test]
    fn unrelated_work_before_it(leak in leak(), before in 0..1_000_000_000u64) {
        let mut play = leak.begin(0);
        play.other_calls(before);
        leak.play(&mut play, Traffic::None, true);
        assert_eq!(play.growth().per_call, 100.0 / leak.period as f64);
    }

    /// Objects that the application still holds, and stopped making long ago, are a cache.
    #[test]
    fn unrelated_work_after_it(leak in leak(), after in 0..1_000_000_000u64) {
        let mut play = leak.alone();
        play.other_calls(after);
        if leak.is_application {
            play.lose_the_leaked();
        }
        assert_eq!(play.growth().total, 100 * leak.losses);
    }

    #[test]
    fn a_larger_peak_before_it(leak in leak(), peak in 1..1u64 << 40) {
        let mut play = leak.begin(0);
        for _ in 0..2 {
            play.call();
            play.keep(peak);
        }
        play.free_down_to(0, Releaser::Call(1));
        leak.play(&mut play, Traffic::None, true);
        assert_eq!(play.growth().per_call, 100.0 / leak.period as f64);
    }

    #[test]
    fn a_larger_batch_before_it(leak in leak(), times: u8) {
        let mut play = leak.begin(0);
        for _ in 0..leak.losses * (2 + u64::from(times % 8)) {
            play.call();
            play.keep(100);
        }
        play.free_down_to(0, Releaser::Call(1));
        leak.play(&mut play, Traffic::None, true);
        assert_eq!(play.verdict(), GROWING);
    }

    #[test]
    fn healthy_traffic_at_its_site(leak in leak(), kind in 0..3usize, turnovers in 40..400u64, seed: u64) {
        let leak = Leak { losses: leak.losses + 8, ..leak };
        let length = (leak.steps() / turnovers).max(1) as usize;
        let traffic = [Traffic::Queue, Traffic::Flushed, Traffic::Evicting][kind](length);
        let [healthy, leaking] = [false, true].map(|leaks| {
            let mut play = leak.begin(seed);
            leak.play(&mut play, traffic, leaks);
            play.verdict()
        });
        assert_eq!((healthy == GROWING, leaking), (false, GROWING));
    }

    #[test]
    fn threads_that_share_it(leak in leak(), threads in 2..16u64, seed: u64) {
        let mut play = leak.begin(seed);
        play.threads = threads;
        // They keep in step, so the losses come in bursts, in no order.
        for step in 1..=leak.steps() {
            for _ in 0..threads {
                play.call();
                if step % leak.period == 0 {
                    play.leak(100);
                }
                let work = play.random(2 * leak.work + 1);
                play.other_calls(work);
            }
        }
        assert_eq!(play.verdict(), GROWING);
    }

    /// Python's shutdown releases a list from its end, and a destructor from its start.
    #[test]
    fn a_teardown_that_frees_it(leak in leak(), newest_first: bool, by_call: bool, last_calls in 0..4u64) {
        let mut play = leak.alone();
        play.live.extend(std::mem::take(&mut play.leaked));
        while let Some(last) = play.live.len().checked_sub(1) {
            let releaser = if by_call { Releaser::Call(RESET) } else { Releaser::Library };
            play.free(if newest_first { last } else { 0 }, releaser);
        }
        play.other_calls(last_calls);
        assert!(play.growth().freed_by.is_some());
    }

    /// Requests at its site are brief, but for one. How long that took excuses no other.
    #[test]
    fn one_slow_request_before_a_teardown(leak in leak(), from in 0.0..1.0, part in 0.0..1.0, newest_first: bool) {
        let leak = Leak { losses: leak.losses + 8, ..leak };
        let start = (from * leak.steps() as f64) as u64;
        let end = start + (part * (leak.steps() - start) as f64) as u64;
        let [healthy, leaking] = [false, true].map(|leaks| {
            let (mut play, mut slow) = (leak.begin(0), None);
            for step in 0..leak.steps() {
                play.call();
                play.keep(100);
                slow = if step == start { play.live.pop_back() } else { slow };
                play.live.extend(slow.filter(|_| step == end));
                if leaks && step % leak.period == 0 {
                    play.leak(100);
                }
                play.other_calls(leak.work);
                play.free_down_to(0, Releaser::Call(1));
            }
            newest_first.then(|| play.leaked.reverse());
            play.live.extend(std::mem::take(&mut play.leaked));
            play.free_down_to(0, Releaser::Call(RESET));
            play.verdict()
        });
        assert_eq!((healthy == GROWING, leaking), (false, GROWING));
    }

    #[test]
    fn running_longer(leak in leak()) {
        let mut play = leak.begin(0);
        for _ in 0..10 {
            leak.play(&mut play, Traffic::None, true);
            assert_eq!(play.verdict(), GROWING);
        }
    }
}
