//! Reads, from this process, the [`private`] memory of the processes that the watched ones fork or
//! spawn as workers. A data loader's workers make no GPU call, so they have no ledger.

mod private;

use crate::host;
use gputrack_ledger::spacing;
use gputrack_report::{WorkerMemory, WorkerReading};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

const SHORTEST_WAIT: Duration = Duration::from_millis(20);

/// The kernel walks a process's page tables for each answer, so a wait is some times as long as the
/// round before it took: once more for each quarter of a second used so far, up to a hundred.
const ALLOWANCE: Duration = Duration::from_millis(250);
const MOST_TIMES: f64 = 100.0;

/// Beyond this many, they are thinned to half.
const MOST_ROUNDS: usize = 2048;

#[derive(Default)]
pub struct Workers {
    /// Each fork's memory by its process ID, with seconds since 1970. A round with none is left out.
    rounds: Vec<(f64, Vec<(u32, WorkerMemory)>)>,
    /// Of each descendant that was seen.
    parents: BTreeMap<u32, u32>,
    children: host::Children,
}

pub struct Watcher {
    stop: Sender<()>,
    thread: JoinHandle<Workers>,
}

impl Watcher {
    /// `program` is the first of the processes. The thread inherits the caller's signal mask.
    pub fn start(program: u32) -> Option<Self> {
        let (stop, stopped) = mpsc::channel();
        let watch = move || {
            let mut workers = Workers::default();
            let (mut last_fork, mut wait) = (Instant::now(), SHORTEST_WAIT);
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let before = processor_time();
                if workers.read(program) {
                    last_fork = Instant::now();
                }
                let times = (1.0 + before.div_duration_f64(ALLOWANCE)).min(MOST_TIMES);
                let least = (processor_time() - before).mul_f64(times).max(SHORTEST_WAIT);
                wait = spacing(last_fork.elapsed()).max(least);
            }
            workers
        };
        Some(Self { stop, thread: thread::Builder::new().spawn(watch).ok()? })
    }

    pub fn finish(self) -> Workers {
        drop(self.stop);
        self.thread.join().unwrap_or_default()
    }
}

/// What this thread has used.
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Workers {
    /// Adds a round, and says whether it has a new fork.
    fn read(&mut self, program: u32) -> bool {
        let date = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let (mut forks, mut waiting, mut has_new) = (Vec::new(), vec![program], false);
        self.children.refresh();
        while let Some(parent) = waiting.pop() {
            for child in self.children.of(parent) {
                let is_new = self.parents.insert(child, parent).is_none();
                if let Some(memory) = private::of_worker(child) {
                    forks.push((child, memory));
                    has_new |= is_new;
                }
                waiting.push(child);
            }
        }
        self.rounds.extend((!forks.is_empty()).then_some((date, forks)));
        if self.rounds.len() > MOST_ROUNDS {
            let (step, mut due) = ((date - self.rounds[0].0) / (MOST_ROUNDS / 2) as f64, f64::MIN);
            self.rounds.retain(|round| (round.0 >= due).then(|| due = round.0 + step).is_some());
        }
        has_new
    }

    pub fn is_empty(&self) -> bool {
        self.rounds.is_empty()
    }

    /// The sum of one process's workers. Those are its forked descendants, down to the next process
    /// that is among the `reported`.
    pub fn of(&self, process: u32, reported: &BTreeSet<u32>) -> Vec<WorkerReading> {
        let is_its = |&pid: &u32| {
            let line = std::iter::successors(Some(pid), |pid| self.parents.get(pid).copied());
            // An ID that was used again can close a circle.
            let nearest = line.take(self.parents.len() + 1).find(|pid| reported.contains(pid));
            pid != process && nearest == Some(process)
        };
        let own: BTreeSet<u32> = self.parents.keys().copied().filter(is_its).collect();
        let sum = |(date, forks): &(f64, Vec<(u32, WorkerMemory)>)| {
            let mut sum = WorkerReading { date: *date, ..WorkerReading::default() };
            for (_, memory) in forks.iter().filter(|(pid, _)| own.contains(pid)) {
                sum.workers += 1;
                sum.memory.private += memory.private;
                sum.memory.inherited += memory.inherited;
            }
            Some(sum).filter(|sum| sum.workers > 0)
        };
        self.rounds.iter().filter_map(sum).collect()
    }
}
