//! The machine that the command runs on.

use std::collections::BTreeMap;
use std::fs;

pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Each process's children. Not every kernel lists them, so this asks every process for its parent.
pub struct Children(BTreeMap<u32, Vec<u32>>);

impl Children {
    pub fn now() -> Self {
        let mut children: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        for pid in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            let parent = stat(pid).and_then(|stat| field(&stat, 4));
            parent.inspect(|&parent| children.entry(parent as u32).or_default().push(pid));
        }
        Self(children)
    }

    pub fn of(&self, pid: u32) -> Vec<u32> {
        self.0.get(&pid).cloned().unwrap_or_default()
    }
}

pub fn stat(pid: u32) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?).into_owned())
}

/// A number of a process's `stat`, counted as proc(5) does. Its name may have any character.
pub fn field(stat: &str, number: usize) -> Option<u64> {
    stat.rsplit_once(')')?.1.split_whitespace().nth(number - 3)?.parse().ok()
}
