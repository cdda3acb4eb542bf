//! The qemu-user command line under which another processor's programs run.

use std::env;

pub(super) fn runner() -> Vec<String> {
    let runner = env::var("GPUTRACK_TEST_RUNNER").unwrap_or_default();
    runner.split_whitespace().map(str::to_owned).collect()
}

pub fn is_emulated() -> bool {
    !runner().is_empty()
}
