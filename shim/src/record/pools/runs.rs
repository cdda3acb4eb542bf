//! Divides a thread's tensors among the runs of the lines that made them.
//!
//! A run is to a line what a call is to an API: `model.cuda()` makes hundreds of tensors in one, and
//! that is no repetition. Python does not say when a line starts again, so it is told from the tensors.

use crate::sys::sandbox;
use gputrack_ledger::Tick;

/// A line that has been left before is taken for a loop once it has repeated itself this often
/// without being left again. Until then it may be a model with several equal layers.
const REPEATS_IN_A_RUN: u32 = 32;

/// A line that goes on for longer is a library's own loop, such as a trainer's.
const LONGEST_RUN: u32 = 256;

/// A thread's visit to one line. All zero bytes is a valid one.
#[derive(Default)]
pub struct LineVisit {
    line: u64,
    /// What made its first tensor, and how often that has come again.
    first: u64,
    repeats: u32,
    in_run: u32,
    /// Whether no thread has been at the line before. It may never be left, so each repeat is a run.
    /// That may be too many, so a first visit has a site of its own.
    pub is_first: bool,
    /// The call in the ledger that its latest run is, and when that began.
    pub serial: u32,
    pub began: Tick,
    /// Whether the thread is one that runs backward passes, once that is known.
    is_known: bool,
    is_autograd: bool,
}

impl LineVisit {
    pub fn is_on_autograd_thread(&mut self) -> bool {
        if !std::mem::replace(&mut self.is_known, true) && sandbox::allows(&[libc::SYS_prctl]) {
            let name = rustix::thread::name().unwrap_or_default();
            self.is_autograd = name.to_bytes().starts_with(b"pt_autograd_");
        }
        self.is_autograd
    }

    /// A backward pass is one run, however many layers it has: that of the line which waits for it.
    /// So it is over once another thread has started a run, and `runs` counts those.
    pub fn starts_backward_pass(&mut self, runs: u64) -> bool {
        (self.in_run, self.is_first) = (0, false);
        std::mem::replace(&mut self.line, !runs) != !runs
    }

    /// Whether a tensor starts a run. `maker` tells the operations within a line apart.
    pub fn starts_run(
        &mut self,
        line: u64,
        maker: u64,
        is_new_line: impl FnOnce() -> bool,
    ) -> bool {
        let starts = if line != self.line || self.in_run == 0 {
            (self.line, self.first, self.repeats, self.is_first) = (line, maker, 0, is_new_line());
            true
        } else {
            let is_repeat = maker == self.first;
            self.repeats = self.repeats.saturating_add(is_repeat.into());
            let is_loop = self.is_first || self.repeats > REPEATS_IN_A_RUN;
            (is_repeat && is_loop) || self.in_run == LONGEST_RUN
        };
        self.in_run = if starts { 1 } else { self.in_run + 1 };
        starts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    /// The runs of line 1, among tensors given as line and maker.
    fn runs(tensors: impl IntoIterator<Item = (u64, u64)>) -> usize {
        let (mut visit, mut seen) = (LineVisit::default(), HashSet::new());
        let starts = |&(line, maker): &(u64, u64)| {
            visit.starts_run(line, maker, || seen.insert(line)) && line == 1
        };
        tensors.into_iter().filter(starts).count()
    }

    #[test]
    fn a_loop_of_one_line_runs_it_each_time() {
        assert_eq!(runs([(1, 7), (1, 8), (1, 9)].repeat(50)), 50);
    }

    #[test]
    fn equal_layers_split_only_the_first_run() {
        assert_eq!(runs([(2, 5), (1, 7), (1, 8), (1, 7)].repeat(50)), 51);
    }

    #[test]
    fn a_models_parameters_are_one_run_and_a_trainers_loop_is_many() {
        assert_eq!(runs((0..200).map(|index| (1, if index == 0 { 0 } else { 1 + index % 4 }))), 1);
        assert_eq!(runs((0..2560).map(|index| (1, index.min(1)))), 10);
    }
}
