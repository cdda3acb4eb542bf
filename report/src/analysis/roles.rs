//! What a training job uses PyTorch's tensors for, by where they were made.

use super::facts::Facts;
use super::stacks;
use crate::model::callers::caller;
use crate::model::{Role, Stack};
use gputrack_ledger::{Cohort, Counters, History, PythonLine, Site, Tick};

/// The first part in so many of a site's runs.
const EARLY: u64 = 4;
const MODULES: &str = "/torch/nn/modules/";
const AUTOGRAD: &str = "/torch/autograd/";
const MAKES_FIRST_GRADIENT: &str = "_make_grads";
const OPTIMISERS: &str = "/torch/optim/";
/// An optimiser's functions that only compute. Those of SGD also make its momentum.
const UPDATES: [&str; 3] = ["_single_tensor_", "_multi_tensor_", "_fused_"];
const MAKE_PARAMETERS: [&str; 3] = ["_apply", "__init__", "load_state_dict"];

/// What a site of a forward or backward pass has kept from its first steps on, as a library keeps its
/// workspace. It is in bytes and in blocks.
pub fn lasting(site: &Site, history: Option<History>) -> (u64, u64) {
    let Counters { cycle, blocks, .. } = site.counters;
    let cohorts = history.iter().flat_map(|history| history.cohorts.all());
    let early = cohorts.filter(|cohort| site.steps <= 1 || cohort.last_call <= cycle / EARLY);
    let add = |sum: (u64, u64), it: &Cohort| {
        let size = it.size.saturating_add(it.released_size);
        (sum.0.saturating_add(size), sum.1 + u64::from(it.blocks) + u64::from(it.released_blocks))
    };
    let kept = if site.steps <= 1 { (site.counters.kept(), blocks.into()) } else { (0, 0) };
    early.fold((0, 0), add).max(kept)
}

/// The files and functions of a site's Python frames, innermost first.
fn lines(facts: &Facts, site: &Site) -> impl Iterator<Item = (String, String)> {
    let text = |line: PythonLine| (facts.ledger.text(line.file), facts.ledger.text(line.function));
    stacks::python_lines(facts.ledger, site).map(text)
}

pub fn makes_parameters(facts: &Facts, site: &Site) -> bool {
    lines(facts, site).any(|(file, function)| is_maker(&file, &function))
}

/// The call of the backward pass that was running at some time. Its thread has no Python frames, but
/// the caller made the first gradient. None where that may have been one of several lines.
pub fn backward_call(facts: &Facts, time: Tick) -> Option<Stack> {
    let is_first_gradient = |site: &Site| {
        let is_it = |(file, function): (String, String)| {
            file.contains(AUTOGRAD) && function == MAKES_FIRST_GRADIENT
        };
        site.counts_runs()
            && site.first_birth <= time
            && lines(facts, site).next().is_some_and(is_it)
    };
    let mut sites = Vec::from_iter(facts.ledger.sites.iter().filter(is_first_gradient));
    let latest = sites.iter().map(|site| site.counters.last_birth.min(time)).max()?;
    sites.retain(|site| site.counters.last_birth >= latest);
    let mut all = stacks::of_callers(facts, sites.iter().map(|site| (site.stack, None)));
    all.dedup_by(|one, other| caller(one) == caller(other));
    let [mut stack] = <[Stack; 1]>::try_from(all).ok()?;
    stack.frames.remove(0);
    Some(stack)
}

fn is_maker(file: &str, function: &str) -> bool {
    (file.contains(MODULES) && MAKE_PARAMETERS.contains(&function)) || function == "from_pretrained"
}

pub fn of(site: &Site, stack: &Stack) -> Role {
    // An optimiser may be given the passes to run, as Lightning's is.
    let all = || stack.frames.iter().filter_map(|frame| frame.python());
    let frames = || all().take_while(|at| !at.function.contains("closure"));
    let has = |folder, is_it: &dyn Fn(&str) -> bool| {
        frames().any(|at| at.file.contains(folder) && is_it(&at.function))
    };

    let is_update =
        |name: &str| UPDATES.iter().any(|it| name.starts_with(it)) && !name.ends_with("sgd");
    if has(OPTIMISERS, &|_| true) {
        if has(OPTIMISERS, &is_update) { Role::Other } else { Role::OptimiserState }
    } else if frames().any(|at| is_maker(&at.file, &at.function)) {
        Role::Parameters
    } else if has(MODULES, &|name| name == "_call_impl") {
        Role::Activations
    } else if site.flags & Site::FROM_AUTOGRAD != 0 {
        Role::Gradients
    } else {
        Role::Other
    }
}
