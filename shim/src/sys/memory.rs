//! What the kernel says of this process's memory, in bytes.

use super::process::proc_file;
use std::fs::read_to_string;
use std::path::Path;

pub struct Resident {
    pub all: u64,
    pub files: u64,
    pub shared: u64,
}

/// For each version of cgroups: its line in /proc, its folder, its limit, and the use that the
/// kernel cannot reclaim.
const CGROUPS: [[&str; 4]; 2] = [
    ["0::", "/sys/fs/cgroup", "memory.max", "anon"],
    [":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"],
];

/// The number after `name`, in a text with one name to a line.
fn field(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

pub fn resident() -> Option<Resident> {
    let status = std::fs::read(proc_file("status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let [all, files, shared] =
        ["VmRSS:", "RssFile:", "RssShmem:"].map(|name| field(&status, name).unwrap_or(0) << 10);
    Some(Resident { all, files, shared })
}

/// How much more it could take before the machine, or a cgroup above it, is full.
pub fn room() -> Option<u64> {
    let machine = field(&read_to_string("/proc/meminfo").ok()?, "MemAvailable:")? << 10;
    let groups = read_to_string(proc_file("cgroup")).unwrap_or_default();
    let in_cgroups = CGROUPS.iter().filter_map(|&[mark, root, limit, used]| {
        let own = groups.lines().find_map(|line| Some(line.split_once(mark)?.1))?;
        let room_in = |group: &Path| {
            let read = |name| read_to_string(Path::new(root).join(group).join(name)).ok();
            let limit: u64 = read(limit)?.trim().parse().ok()?;
            Some(limit.saturating_sub(field(&read("memory.stat")?, used)?))
        };
        Path::new(own.trim_start_matches('/')).ancestors().filter_map(room_in).min()
    });
    in_cgroups.chain([machine]).min()
}
