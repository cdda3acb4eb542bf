//! Plays a site call by call through the ledger's own arithmetic.

use super::{Bound, Evidence, Growth, Judgement, Keeper, Teardown, Work, judge};
use crate::model::Verdict;
use bytemuck::Zeroable;
use gputrack_ledger::Counters;
use gputrack_ledger::History;
use gputrack_ledger::{Amount, Moment, Releaser, Tick};
use proptest::test_runner::{Config, RngSeed};
use std::collections::VecDeque;

pub const RESET: u16 = 7;
pub const SELF: Releaser = Releaser::Call(0);

#[derive(Default)]
pub struct Play {
    pub counters: Counters,
    history: Option<History>,
    pub now: Moment,
    /// The blocks that can be freed, as size and birth, oldest first; and those that won't be soon.
    pub live: VecDeque<(u64, Tick)>,
    pub leaked: Vec<(u64, Tick)>,
    pub threads: u64,
    pub is_application: bool,
    pub is_unsearched: bool,
    pub is_for_queued_work: bool,
    pub bound: Bound,
    pub work: Work,
    pub seed: u64,
}

impl Play {
    /// Runs `each` for calls `1..=calls`, on top of `start_up` bytes kept by the first.
    pub fn run(calls: u64, start_up: u64, seed: u64, mut each: impl FnMut(&mut Self, u64)) -> Self {
        let mut play = Self { seed, threads: 1, ..Self::default() };
        for call in 1..=calls {
            play.now.call = call - 1;
            play.call();
            if call == 1 && start_up > 0 {
                play.keep(start_up);
                play.live.clear();
            }
            each(&mut play, call);
        }
        play
    }

    /// Begins a call of the site's API.
    pub fn call(&mut self) {
        self.now.call += 1;
        self.other_calls(1);
    }

    pub fn other_calls(&mut self, count: u64) {
        self.now.tick.0 += count;
        self.now.process_call += count;
        self.now.serial += count as u32;
    }

    pub fn random(&mut self, below: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 33) % below
    }

    pub fn keep(&mut self, size: u64) {
        if self.history.is_none() && self.counters.needs_history(&self.now) {
            let history = self.history.insert(History::zeroed());
            self.counters.begin(history);
            history.computed_before = self.work.calls.computed;
        }
        self.counters.add(self.history.as_mut(), Amount { size, blocks: 1 }, &self.now);
        self.live.push_back((size, self.now.tick));
    }

    pub fn keep_random(&mut self) {
        let size = 1 + self.random(2000);
        self.keep(size);
    }

    pub fn leak(&mut self, size: u64) {
        self.keep(size);
        self.leaked.extend(self.live.pop_back());
    }

    pub fn free(&mut self, index: usize, releaser: Releaser) {
        let (size, birth) = self.live.remove(index).unwrap();
        self.counters.remove(
            self.history.as_mut(),
            Amount { size, blocks: 1 },
            birth,
            &self.now,
            releaser,
        );
    }

    pub fn free_down_to(&mut self, count: usize, releaser: Releaser) {
        while self.live.len() > count {
            self.free(0, releaser);
        }
    }

    /// As the search at exit does, where nothing points to the leaked blocks.
    pub fn lose_the_leaked(&mut self) {
        for &(_, birth) in &self.leaked {
            self.history.iter_mut().for_each(|history| history.cohorts.of(birth).lost += 1);
        }
    }

    pub fn judge(&self) -> Option<Judgement> {
        let (mut counters, mut history) = (self.counters, self.history);
        counters.advance(history.as_mut(), self.now.call.max(counters.cycle) + 1);
        let teardown = history.and_then(|history| match history.cohorts.releaser()?.0 {
            Releaser::Call(RESET) => Some(Teardown::Call(RESET.into())),
            Releaser::Library => Some(Teardown::Destructor),
            _ => None,
        });
        judge(&Evidence {
            counters: &counters,
            history: history.as_ref(),
            calls: self.now.call,
            threads: self.threads,
            end: self.now.tick,
            keeper: if self.is_application { Keeper::Application } else { Keeper::Library },
            teardown,
            is_one_by_one: true,
            is_unsearched: self.is_unsearched,
            is_for_queued_work: self.is_for_queued_work,
            bound: self.bound,
            work: &self.work,
        })
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.judge().map(|judgement| judgement.verdict())
    }

    #[track_caller]
    pub fn growth(&self) -> Growth {
        let judgement = self.judge().unwrap();
        judgement.growth.unwrap_or_else(|| panic!("not growing: {judgement:?}"))
    }
}

/// The same cases on every run, and no file left by a failure.
pub fn repeatable() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
