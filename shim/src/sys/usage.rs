//! What the kernel says that this process uses. Memory is in bytes.

use super::held_files::{self, Held};
use super::process::proc_file;
use super::sandbox;
use rustix::fs::{RawDir, SeekFrom};
use std::fs::{File, read_to_string};
use std::io::ErrorKind;
use std::os::fd::BorrowedFd;
use std::path::Path;

pub struct Usage {
    pub resident: u64,
    /// Two parts of what is resident.
    pub files: u64,
    pub shared: u64,
    pub threads: u64,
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

pub fn now() -> Option<Usage> {
    sandbox::allows(&[libc::SYS_pread64]).then_some(())?;
    let read = |file: BorrowedFd| {
        let (mut status, mut part) = (Vec::new(), [0; 4096]);
        while let length @ 1.. = rustix::io::pread(file, &mut part, status.len() as u64)? {
            status.extend(&part[..length]);
        }
        let status = String::from_utf8_lossy(&status);
        // A thread that has ended has no such line.
        let resident = field(&status, "VmRSS:").ok_or(ErrorKind::NotFound)? << 10;
        let [files, shared, threads] =
            ["RssFile:", "RssShmem:", "Threads:"].map(|name| field(&status, name).unwrap_or(0));
        Ok(Usage { resident, files: files << 10, shared: shared << 10, threads })
    };
    Held::Status.with(|| Ok(File::open(proc_file("status"))?.into()), read).ok()
}

/// How many descriptors the program has open.
pub fn descriptors() -> Option<u64> {
    sandbox::allows(&[libc::SYS_lseek, libc::SYS_getdents64]).then_some(())?;
    let count = |folder: BorrowedFd| {
        rustix::fs::seek(folder, SeekFrom::Start(0))?;
        let mut buffer = [std::mem::MaybeUninit::uninit(); 8192];
        let (mut entries, mut count) = (RawDir::new(folder, &mut buffer), 0usize);
        while let Some(Ok(_)) = entries.next() {
            count += 1;
        }
        // Less `.`, `..` and the shim's own. A thread that has ended has not even those.
        Ok(count.checked_sub(2 + held_files::count(folder)).ok_or(ErrorKind::NotFound)? as u64)
    };
    Held::Descriptors.with(|| Ok(File::open(proc_file("fd"))?.into()), count).ok()
}

pub fn has_seccomp_filter() -> bool {
    let status = sandbox::allows_files().then(|| std::fs::read(proc_file("status")).ok()).flatten();
    status.and_then(|status| field(&String::from_utf8_lossy(&status), "Seccomp:")) > Some(0)
}

/// How much more it could take before the machine, or a cgroup above it, is full.
pub fn room() -> Option<u64> {
    sandbox::allows_files().then_some(())?;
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
