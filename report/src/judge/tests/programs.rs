//! Generated programs with one site each: bounded structures, and leaks.

use crate::judge::play::{Play, SELF};
use proptest::prelude::*;

/// How a full cache makes room.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    Oldest,
    Random,
    LeastRecent,
    LeastFrequent,
    /// It keeps the best so far.
    Worst,
    /// It keeps a fair sample of all so far.
    Reservoir,
    /// It takes no more.
    Never,
}

#[derive(Clone, Debug)]
pub struct Cache {
    pub policy: Policy,
    pub capacity: usize,
    pub has_random_sizes: bool,
    pub is_application: bool,
    pub seed: u64,
}

pub fn cache() -> impl Strategy<Value = Cache> {
    use Policy::*;
    let policy = prop::sample::select(vec![
        Oldest,
        Random,
        LeastRecent,
        LeastFrequent,
        Worst,
        Reservoir,
        Never,
    ]);
    (policy, 4..120usize, any::<[bool; 2]>(), any::<u64>()).prop_map(
        |(policy, capacity, [has_random_sizes, is_application], seed)| Cache {
            policy,
            capacity,
            has_random_sizes,
            is_application,
            seed,
        },
    )
}

impl Cache {
    pub fn steps_to_fill(&self) -> u64 {
        self.play(4 * self.capacity as u64, None).1.unwrap()
    }

    /// With a period, one step in so many also keeps a block for good. Gives the step at which
    /// the cache was full, too.
    pub fn play(&self, steps: u64, leak_period: Option<u64>) -> (Play, Option<u64>) {
        let mut play = Play::run(0, 0, self.seed, |_, _| ());
        play.is_application = self.is_application;
        // The key and the score of each live block.
        let (mut entries, mut full): (Vec<(u64, u64)>, _) = (Vec::new(), None);
        for step in 1..=steps {
            // A library's cache is behind a call of each step. An application's makes one when it misses.
            let call = |play: &mut Play| {
                if play.is_application {
                    play.call()
                }
            };
            if self.is_application {
                play.other_calls(1)
            } else {
                play.call()
            }
            if leak_period.is_some_and(|period| step % period == 0) {
                call(&mut play);
                play.leak(1000);
            }
            let has_keys = matches!(self.policy, Policy::LeastRecent | Policy::LeastFrequent);
            // A few keys are popular, and most are rare.
            let key = if has_keys {
                1e5f64.powf(play.random(1 << 20) as f64 / 1048576.0) as u64
            } else {
                step
            };
            let score = match self.policy {
                Policy::LeastFrequent => 1,
                Policy::Worst => play.random(1 << 30),
                _ => step,
            };
            if let Some(entry) = entries.iter_mut().find(|entry| entry.0 == key) {
                entry.1 = if self.policy == Policy::LeastRecent { step } else { entry.1 + 1 };
                continue;
            }
            if entries.len() == self.capacity {
                let lowest = (0..entries.len()).min_by_key(|&at| entries[at].1).unwrap();
                let victim = match self.policy {
                    Policy::Random => play.random(self.capacity as u64) as usize,
                    Policy::Reservoir => play.random(step) as usize,
                    Policy::Worst if score < entries[lowest].1 => continue,
                    Policy::Never => continue,
                    _ => lowest,
                };
                if victim >= self.capacity {
                    continue;
                }
                entries.remove(victim);
                play.free(victim, SELF);
            }
            call(&mut play);
            if self.has_random_sizes {
                play.keep_random()
            } else {
                play.keep(1000)
            }
            entries.push((key, score));
            full = full.or((entries.len() == self.capacity).then_some(step));
        }
        (play, full)
    }
}

/// A queue whose consumer misses one step in `period`, until the queue has reached `bound`.
#[derive(Clone, Debug)]
pub struct Queue {
    pub period: u64,
    pub is_random: bool,
    pub is_application: bool,
    pub seed: u64,
}

pub fn queue() -> impl Strategy<Value = Queue> {
    (2..20u64, any::<[bool; 2]>(), any::<u64>()).prop_map(
        |(period, [is_random, is_application], seed)| Queue {
            period,
            is_random,
            is_application,
            seed,
        },
    )
}

impl Queue {
    pub fn play(&self, steps: u64, bound: usize) -> Play {
        let mut play = Play::run(steps, 0, self.seed, |play, step| {
            play.keep(1000);
            let misses = if self.is_random {
                play.random(self.period) == 0
            } else {
                step % self.period == 0
            };
            play.free_down_to((play.live.len() - usize::from(!misses)).min(bound), SELF);
        });
        play.is_application = self.is_application;
        play
    }
}
