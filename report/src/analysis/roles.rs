//! What a training job uses PyTorch's tensors for, by where they were made.

use super::facts::Facts;
use crate::model::{Role, Stack};
use gputrack_ledger::{Backtrace, Cohort, Counters, History, PythonLine, Site};

/// The first part in so many of a site's runs.
const EARLY: u64 = 4;
const MODULES: &str = "/torch/nn/modules/";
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

/// Whether a site makes a model's parameters. It reads no symbols, so it can be asked of every site.
pub fn makes_parameters(facts: &Facts, site: &Site) -> bool {
    let (ledger, Backtrace { first, inner, outer, .. }) = (facts.ledger, site.stack);
    let frames = ledger.frames.range(first as usize + usize::from(inner), outer.into());
    let mut lines =
        frames.filter_map(|frame| ledger.python_lines.get(PythonLine::index_of(frame)?));
    lines.any(|line| is_maker(&ledger.text(line.file), &ledger.text(line.function)))
}

fn is_maker(file: &str, function: &str) -> bool {
    (file.contains(MODULES) && MAKE_PARAMETERS.contains(&function)) || function == "from_pretrained"
}

pub fn of(site: &Site, stack: &Stack) -> Role {
    let frames = || stack.frames.iter().filter_map(|frame| frame.python());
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
