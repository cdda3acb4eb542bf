//! What a training job uses PyTorch's tensors for, by where they were made.

use crate::model::{Role, Stack};
use gputrack_ledger::Site;

const MODULES: &str = "/torch/nn/modules/";
const OPTIMISERS: &str = "/torch/optim/";
/// An optimiser's functions that only compute. Those of SGD also make its momentum.
const UPDATES: [&str; 3] = ["_single_tensor_", "_multi_tensor_", "_fused_"];
const MAKE_PARAMETERS: [&str; 3] = ["_apply", "__init__", "load_state_dict"];

pub fn is_in_model(stack: &Stack) -> bool {
    let mut frames = stack.frames.iter().filter_map(|frame| frame.python());
    frames.any(|at| at.function == "_call_impl" && at.file.contains(MODULES))
}

/// `bytes` are those that the site had at the time.
pub fn of(site: &Site, stack: &Stack, bytes: u64) -> Role {
    let frames = || stack.frames.iter().filter_map(|frame| frame.python());
    let has = |folder, is_it: &dyn Fn(&str) -> bool| {
        frames().any(|at| at.file.contains(folder) && is_it(&at.function))
    };

    let is_update =
        |name: &str| UPDATES.iter().any(|it| name.starts_with(it)) && !name.ends_with("sgd");
    // Libraries take their workspaces in the first pass, and keep them.
    let is_workspace = site.steps <= 1 && site.counters.kept() >= bytes / 2;
    if has(OPTIMISERS, &|_| true) {
        if has(OPTIMISERS, &is_update) { Role::Other } else { Role::OptimiserState }
    } else if has(MODULES, &|name| MAKE_PARAMETERS.contains(&name))
        || frames().any(|at| at.function == "from_pretrained")
    {
        Role::Parameters
    } else if is_workspace {
        Role::Other
    } else if is_in_model(stack) {
        Role::Activations
    } else if site.flags & Site::FROM_AUTOGRAD != 0 {
        Role::Gradients
    } else {
        Role::Other
    }
}
