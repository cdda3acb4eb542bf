//! Divides a thread's blocks among steps and runs.
//!
//! A *step* ends when the user's code moves on, or an optimiser has made one. So a site that is in a
//! loop has one step for each turn. A *run* is to a site what a call is to an API: `model.cuda()` makes
//! hundreds of tensors in one, and that is no repetition. A step is one run, unless it looks like a
//! loop that can't be seen: one with a single operation, or one inside a library.

use super::training::{TRAINING, is_autograd_thread};
use crate::python::{Layer, Position};
use gputrack_ledger::{SiteId, Tick};
use std::sync::atomic::Ordering::Relaxed;

/// A line that has been left before is taken for a loop once it has repeated itself this often
/// without being left again. Until then it may be a model with several equal layers.
const REPEATS_IN_A_RUN: u32 = 32;

/// A step that goes on for longer may be a library's own loop, unless it is one pass through a model.
const LONGEST_RUN: u32 = 256;

const NO_MODEL: Option<fn() -> Layer> = None;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// With its first run.
    Step,
    Run,
}

/// The serials of a step and of one of its runs.
#[derive(Clone, Copy, Default)]
pub struct Serials {
    pub step: u32,
    pub run: u32,
}

/// What is known of a block of a framework that runs compiled programs.
#[derive(Clone, Copy)]
pub struct Dispatch {
    pub maker: u64,
    /// How many of the framework's Python frames it was made under.
    pub depth: usize,
    /// All GPU calls so far.
    pub gpu_calls: u64,
}

/// What made a block.
#[derive(Clone, Copy, Default)]
struct Mark {
    maker: u64,
    layer: Layer,
}

impl Mark {
    /// The same operation in another layer of the same model is no repeat.
    fn is_repeated_by(&self, maker: u64, layer: impl FnOnce() -> Layer) -> bool {
        let is_other =
            |now: Layer| now.model == self.layer.model && now.module != self.layer.module;
        maker == self.maker && !is_other(layer())
    }
}

/// A thread's stay at one position. All zero bytes is a valid one.
#[derive(Default)]
pub struct Visit {
    pub position: Position,
    /// The trainer's counts when the last block was made.
    trainer_steps: u64,
    passes: u64,
    forward_runs: u64,
    forward_steps: u64,
    /// What made its first block, and how often that has come again.
    first: Mark,
    repeats: u32,
    /// The same for its first block in a model. Its maker is 0 before that.
    first_in_model: Mark,
    is_in_first_pass: bool,
    in_run: u32,
    /// As in a [`Dispatch`]: that of the first block, and that of the last.
    first_depth: usize,
    gpu_calls: u64,
    /// Whether no thread has been at the line before, or this one at no other. It may never be left, so
    /// each repeat is a run. That may be too many, so a first visit has sites of its own.
    pub is_first: bool,
    /// Whether the thread has had no other step.
    is_only_step: bool,
    /// Whether the blocks are pinned. A loader makes those at any time, so they end no backward pass.
    pub is_on_host: bool,
    pub serials: Serials,
    /// When its latest run began.
    pub began: Tick,
    /// Whether the thread is one that runs backward passes, once that is known.
    is_known: bool,
    is_autograd: bool,
}

/// When a thread was last at some sites, for where threads take turns within their steps.
pub struct RecentSites([(SiteId, Serials); 256]);

impl RecentSites {
    /// Gives the serials that it had for the site.
    pub fn replace(&mut self, site: SiteId, now: Serials) -> Option<Serials> {
        let cell = &mut self.0[site.index() % self.0.len()];
        Some(std::mem::replace(cell, (site, now))).filter(|old| old.0 == site).map(|old| old.1)
    }
}

fn changes<T: Copy + PartialEq>(old: &mut T, new: T) -> bool {
    std::mem::replace(old, new) != new
}

impl Visit {
    pub fn is_on_autograd_thread(&mut self) -> bool {
        if !std::mem::replace(&mut self.is_known, true) {
            self.is_autograd = is_autograd_thread();
        }
        self.is_autograd
    }

    /// Whether all of the thread's work so far is a loop that can't be seen, as a pool's worker can have.
    pub fn is_endless(&self) -> bool {
        self.is_only_step && self.repeats > 0
    }

    /// A backward pass is one run, however many layers it has. It is over once another thread has
    /// started a run, and so is its step once another has started a step.
    pub fn in_backward_pass(&mut self) -> Option<Start> {
        changes(&mut self.forward_runs, !TRAINING.forward_runs.load(Relaxed)).then_some(())?;
        TRAINING.begin_pass();
        let is_step = changes(&mut self.forward_steps, !TRAINING.forward_steps.load(Relaxed));
        Some(if is_step { Start::Step } else { Start::Run })
    }

    /// The same as [`Self::at`], with two differences. A program's outputs are all made before it is
    /// launched, and are no repetition. And a function's first call takes a longer way, through the
    /// compiler, so it is the first block on a shorter way that may come again.
    pub fn in_dispatch(
        &mut self,
        position: Position,
        block: Dispatch,
        is_new_line: impl FnOnce() -> bool,
    ) -> Option<Start> {
        let has_launched = changes(&mut self.gpu_calls, block.gpu_calls);
        if self.position != position || self.in_run == 0 {
            self.first_depth = block.depth;
        } else if !has_launched {
            return None;
        } else if block.depth < self.first_depth {
            (self.first.maker, self.first_depth) = (block.maker, block.depth);
        }
        self.at(position, block.maker, NO_MODEL, is_new_line)
    }

    /// What a block starts. `maker` tells the operations at one position apart. `layer` is for a block
    /// that is made in a model.
    pub fn at(
        &mut self,
        position: Position,
        maker: u64,
        layer: Option<impl Fn() -> Layer>,
        is_new_line: impl FnOnce() -> bool,
    ) -> Option<Start> {
        // A thread that has one line and runs no model, such as a loader's, keeps a pace of its own.
        let is_apart = self.is_only_step && self.first_in_model.maker == 0;
        let has_stepped =
            changes(&mut self.trainer_steps, TRAINING.steps.load(Relaxed)) && !is_apart;
        let has_passed = changes(&mut self.passes, TRAINING.passes.load(Relaxed));
        let is_same_line = self.position.line == position.line && self.in_run != 0;
        let has_moved = changes(&mut self.position, position) || self.in_run == 0;
        let (is_in_model, layer) =
            (layer.is_some(), || layer.as_ref().map(|it| it()).unwrap_or_default());
        if has_moved || has_stepped {
            self.first_in_model = Mark::default();
        }
        if is_in_model && self.first_in_model.maker == 0 {
            self.first_in_model = Mark { maker, layer: layer() };
            self.is_in_first_pass = self.first_in_model.layer.model != 0;
        } else if is_in_model && self.is_in_first_pass {
            self.is_in_first_pass = !self.first_in_model.is_repeated_by(maker, layer);
        }
        let start = if has_moved || has_stepped {
            self.is_first = match has_moved {
                true => (!is_same_line && is_new_line()) || self.in_run == 0,
                false => self.is_first && TRAINING.may_be_in_first_step(),
            };
            self.is_only_step = self.in_run == 0;
            (self.first, self.repeats) = (Mark { maker, ..self.first_in_model }, 0);
            Some(Start::Step)
        } else {
            let is_repeat = self.first.is_repeated_by(maker, layer);
            self.repeats = self.repeats.saturating_add(is_repeat.into());
            let is_loop = self.is_first || self.repeats > REPEATS_IN_A_RUN;
            let is_long = self.in_run >= LONGEST_RUN && !(is_in_model && self.is_in_first_pass);
            (has_passed || (is_repeat && is_loop) || is_long).then_some(Start::Run)
        };
        self.in_run = if start.is_some() { 1 } else { self.in_run.saturating_add(1) };
        if let Some(start) = start.filter(|_| !self.is_on_host) {
            TRAINING.begin_forward_run(start == Start::Step);
        }
        start
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    /// The steps and the runs of line 1, among blocks given as line and maker.
    fn starts(blocks: impl IntoIterator<Item = (u64, u64)>) -> (usize, usize) {
        let (mut visit, mut seen) = (Visit::default(), HashSet::new());
        let start = |(line, maker): (u64, u64)| {
            let position = Position { line, ..Position::default() };
            visit.at(position, maker, NO_MODEL, || seen.insert(line)).filter(|_| line == 1)
        };
        let all: Vec<_> = blocks.into_iter().filter_map(start).collect();
        (all.iter().filter(|&&start| start == Start::Step).count(), all.len())
    }

    #[test]
    fn a_loop_of_one_operation_has_runs_and_no_steps() {
        assert_eq!(starts([(1, 7), (1, 8), (1, 9)].repeat(50)), (1, 50));
    }

    #[test]
    fn a_compiled_function_has_one_run_for_each_call_whatever_its_outputs() {
        let (mut visit, position) = (Visit::default(), Position { line: 1, ..Position::default() });
        let outputs = (0..50).flat_map(|call| {
            let (maker, depth) = if call == 0 { (7, 6) } else { (8, 0) };
            [Dispatch { maker, depth, gpu_calls: call }; 300]
        });
        assert_eq!(outputs.filter_map(|it| visit.in_dispatch(position, it, || true)).count(), 50);
    }

    #[test]
    fn equal_layers_split_only_the_first_step() {
        assert_eq!(starts([(2, 5), (1, 7), (1, 8), (1, 7)].repeat(50)), (50, 51));
    }

    /// The runs of one line, whose blocks are all made by one operation, in these models and modules.
    fn runs(layers: impl Iterator<Item = (usize, usize)>) -> usize {
        let (mut visit, position) = (Visit::default(), Position { line: 1, ..Position::default() });
        let start =
            |(model, module)| visit.at(position, 7, Some(|| Layer { model, module }), || true);
        layers.filter_map(start).count()
    }

    #[test]
    fn a_pass_through_a_model_is_one_run_however_many_equal_layers_it_has() {
        assert_eq!(runs((0..1000).map(|layer| (1, 2 + layer))), 1);
        assert_eq!(runs((0..50 * 4).map(|index| (1, 2 + index % 4))), 50);
        // Each turn makes a new module.
        assert_eq!(runs((1..=50).map(|module| (module, module))), 50);
    }

    #[test]
    fn a_models_parameters_are_one_run_and_a_librarys_loop_is_many() {
        let parameters = (0..200).map(|index| (1, if index == 0 { 0 } else { 1 + index % 4 }));
        assert_eq!(starts(parameters), (1, 1));
        assert_eq!(starts((0..2560).map(|index| (1, index.min(1)))), (1, 10));
    }
}
