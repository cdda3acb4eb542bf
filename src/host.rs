//! The machine that the command runs on.

use std::collections::BTreeMap;
use std::fs;

pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Each process's children. Not every kernel lists them, so this asks every process for its parent.
#[derive(Default)]
pub struct Children {
    parents: BTreeMap<u32, u32>,
}

impl Children {
    pub fn now() -> Self {
        let mut children = Self::default();
        children.refresh();
        children
    }

    /// Only new processes are asked, so an orphan stays with the parent that it had.
    pub fn refresh(&mut self) {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let parent =
            |pid| self.parents.get(&pid).copied().or_else(|| Some(field(&stat(pid)?, 4)? as u32));
        self.parents = pids.filter_map(|pid| Some((pid, parent(pid)?))).collect();
    }

    pub fn of(&self, pid: u32) -> Vec<u32> {
        self.parents.iter().filter(|it| *it.1 == pid).map(|it| *it.0).collect()
    }
}

pub fn stat(pid: u32) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?).into_owned())
}

/// A number of a process's `stat`, counted as proc(5) does. Its name may have any character.
pub fn field(stat: &str, number: usize) -> Option<u64> {
    stat.rsplit_once(')')?.1.split_whitespace().nth(number - 3)?.parse().ok()
}
