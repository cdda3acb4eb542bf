//! What the kernel says of a worker's own memory.

use crate::host;
use gputrack_report::WorkerMemory;
use std::fs;

/// Among the flags in `stat`: the process has forked and not called `exec`.
const PF_FORKNOEXEC: u64 = 0x40;

/// What Python's `spawn` and joblib's loky put in the command line of a worker.
const MARKS: [&str; 2] = ["\0--multiprocessing-fork\0", "loky.backend.popen_loky_posix\0"];

/// None for a process that runs another program than its parent, or has ended.
pub fn of_worker(pid: u32) -> Option<WorkerMemory> {
    let is_spawned = || {
        let command = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        MARKS.iter().any(|mark| String::from_utf8_lossy(&command).contains(mark))
    };
    (is_fork(&host::stat(pid)?) || is_spawned()).then_some(())?;
    parse(&fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?)
}

fn is_fork(stat: &str) -> bool {
    host::field(stat, 9).is_some_and(|flags| flags & PF_FORKNOEXEC != 0)
}

fn parse(rollup: &str) -> Option<WorkerMemory> {
    let field = |name: &str| {
        let value = rollup.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        value.trim().strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
    };
    let (dirty, anonymous) = (field("Private_Dirty")?, field("Anonymous")?);
    // A page of a file or of shared memory also reads as private while no other process has it
    // mapped. Older kernels tell less of those.
    let in_files = match field("Pss_Dirty").zip(field("Pss_Anon")) {
        Some((dirty, anonymous)) => dirty.saturating_sub(anonymous),
        None => field("Pss_Shmem").or(field("Rss")?.checked_sub(anonymous))?,
    };
    let private = dirty.saturating_sub(in_files).min(anonymous);
    Some(WorkerMemory { private, inherited: anonymous - private })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_kernel_has_shared_memory_counted_as_private() {
        let oldest = "Rss: 1500 kB\nPrivate_Dirty: 600 kB\nAnonymous: 1000 kB\n";
        let older = format!("{oldest}Pss_Anon: 550 kB\nPss_Shmem: 500 kB\n");
        for rollup in [oldest, &older, &format!("{older}Pss_Dirty: 1050 kB\n")] {
            let expected = WorkerMemory { private: 100 << 10, inherited: 900 << 10 };
            assert_eq!(parse(rollup), Some(expected), "{rollup}");
        }
        assert_eq!(parse(""), None);
    }

    #[test]
    fn a_name_is_not_taken_for_fields() {
        assert!(is_fork("7 (a) R 1 1 1 0 0 0) S 1 7 7 0 -1 4194368 90"));
        assert!(!is_fork("7 (a) R 1 1 1 0 0 64) S 1 7 7 0 -1 4194304 90"));
    }
}
