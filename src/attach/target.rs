//! What `/proc` says of the process.

use anyhow::{Result, anyhow, ensure};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::PathBuf;

pub struct Target {
    pub pid: u32,
}

pub struct Mapping {
    pub range: Range<u64>,
    pub is_code: bool,
    pub offset: u64,
    /// A file's path, a name such as `[stack]`, or nothing.
    pub name: String,
}

/// The value after `name` in the text of a `status` file.
pub fn field<'a>(status: &'a str, name: &str) -> &'a str {
    status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap_or("").trim()
}

/// Says what to do about a refusal by the kernel.
pub fn explained(error: io::Error) -> anyhow::Error {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let remedy = match scope.trim() {
        _ if error.kind() == ErrorKind::NotFound => return anyhow!("there is no such process"),
        _ if error.kind() != ErrorKind::PermissionDenied => return error.into(),
        "3" => "kernel.yama.ptrace_scope is 3, which forbids that to all",
        "1" | "2" => "kernel.yama.ptrace_scope leaves that to root, so use sudo",
        _ => "run as its user or as root, and in a container with --cap-add SYS_PTRACE",
    };
    anyhow!("you may not trace it: {remedy}. Or {}", super::RESTART)
}

impl Target {
    pub fn read(pid: u32) -> Result<Self> {
        let target = Self { pid };
        let status = target.text("status")?;
        let process = field(&status, "Tgid");
        ensure!(process == pid.to_string(), "that is a thread of process {process}");
        ensure!(!field(&status, "State").starts_with('Z'), "it has ended, or its main thread has");
        Ok(target)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    pub fn text(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.path(name)).map_err(explained)?).into_owned())
    }

    fn numbers_in(&self, folder: &str) -> Vec<u32> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    pub fn threads(&self) -> Vec<u32> {
        self.numbers_in("task")
    }

    pub fn mappings(&self) -> Result<Vec<Mapping>> {
        let parse = |line: &str| {
            let [range, access, offset, _, _, name] =
                Vec::from_iter(line.splitn(6, ' ')).try_into().ok()?;
            let (start, end) = range.split_once('-')?;
            let [start, end, offset] =
                [start, end, offset].map(|it| u64::from_str_radix(it, 16).ok());
            let (is_code, name) = (access.contains('x'), name.trim_start().to_owned());
            Some(Mapping { range: start?..end?, is_code, offset: offset?, name })
        };
        Ok(self.text("maps")?.lines().filter_map(parse).collect())
    }

    /// The shim keeps it open, so it is found in any namespace, and when it has no name.
    pub fn ledger(&self) -> Option<File> {
        let paths =
            self.numbers_in("fd").into_iter().rev().map(|it| self.path(&format!("fd/{it}")));
        let is_ledger = |path: &PathBuf| {
            let name = fs::read_link(path).unwrap_or_default().to_string_lossy().into_owned();
            name.trim_end_matches(" (deleted)").ends_with(".ledger") && path.is_file()
        };
        paths.filter(is_ledger).find_map(|path| File::open(path).ok())
    }
}
