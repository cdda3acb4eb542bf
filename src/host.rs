//! The machine that the command runs on.

use std::fs;

pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The children of all of a process's threads.
pub fn children(pid: u32) -> Vec<u32> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists = tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok());
    String::from_iter(lists).split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}
