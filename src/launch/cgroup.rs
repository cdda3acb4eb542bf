//! Tells whether the kernel has killed a process for lack of memory.

use std::fs::read_to_string;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

/// For each version of cgroups: its line in /proc, its folder, and the file that counts kills.
const VERSIONS: [[&str; 3]; 2] = [
    [":memory:", "/sys/fs/cgroup/memory", "memory.oom_control"],
    ["0::", "/sys/fs/cgroup", "memory.events"],
];

/// How many processes of this cgroup had been killed at some moment.
pub struct Kills(Option<u64>);

impl Kills {
    pub fn so_far() -> Self {
        let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
        Self(VERSIONS.iter().find_map(|&[mark, root, file]| {
            let own = groups.lines().find_map(|line| Some(line.split_once(mark)?.1))?;
            // A container's own cgroup may be mounted as the root.
            let mut nearest_first = Path::new(own.trim_start_matches('/')).ancestors();
            let text = nearest_first
                .find_map(|it| read_to_string(Path::new(root).join(it).join(file)).ok())?;
            text.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
        }))
    }

    /// Whether a program that ended so has been killed since, or a shell says that its command has.
    pub fn include(&self, status: ExitStatus) -> bool {
        let signal = status.signal().or(status.code().map(|code| code - 128));
        signal == Some(libc::SIGKILL) && self.0.is_some() && Self::so_far().0 > self.0
    }
}
