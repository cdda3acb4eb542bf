//! Gives the ledger its file, at the first GPU call.

use crate::record::ledger;
use crate::record::sites::site_index;
use crate::settings::{self, Settings};
use crate::sys::{self, Lock, PerProcess, fork, sandbox, stderr};
use gputrack_apis::pools::is_pool_switch;
use gputrack_ledger::Description;
use gputrack_ledger::files;
use gputrack_report::platform;
use gputrack_report::{Process, Warning};
use rustix::fs::FlockOperation;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

/// NFS, Lustre, GPFS, BeeGFS, CephFS, PanFS and SMB: a shared mapping is slow there, or can stall.
const NETWORK_FILE_SYSTEMS: [u32; 8] = [
    0x6969,
    0x0BD0_0BD0,
    0x4750_4653,
    0x1983_0326,
    0x00C3_6400,
    0xAAD7_AAEA,
    0xFF53_4D42,
    0xFE53_4D42,
];

/// A command line can be megabytes long.
const LONGEST_COMMAND: usize = 32 << 10;
const LONGEST_VALUE: usize = 4096;

/// The name that this process's files share, and the ledger's files.
#[derive(Clone, Default)]
pub struct Names {
    pub stem: String,
    pub files: Vec<PathBuf>,
    /// What tells `gputrack run` to expect a report.
    pub announcement: Option<PathBuf>,
}

#[derive(bytemuck::Zeroable)]
pub struct LedgerFile {
    /// The process that made the first call; 0 before that.
    writer: AtomicU32,
    names: Lock<Names>,
}

pub(crate) static FILE: PerProcess<LedgerFile> = PerProcess::new();

/// None for a process that has made no GPU call.
pub fn names() -> Option<Names> {
    (FILE.writer.load(Ordering::Acquire) == sys::pid())
        .then(|| FILE.names.lock().map(|names| names.clone()))?
}

/// Whether the ledger has a file. It needs no memory to tell.
pub fn exists() -> bool {
    FILE.names.lock().is_some_and(|names| !names.files.is_empty())
}

/// False in a child made by vfork, which shares its parent's memory but not its descriptors.
pub fn is_own() -> bool {
    let writer = Some(FILE.writer.load(Ordering::Relaxed)).filter(|&pid| pid != 0);
    writer.or_else(fork::owner).is_none_or(|pid| pid == sys::pid())
}

/// The sources' lock must be held.
pub(crate) fn create_once() -> Option<()> {
    if FILE.writer.load(Ordering::Acquire) != 0 {
        return Some(());
    }
    let settings = settings::get()?;
    let description = describe(settings);
    let Process { command, host, pid, .. } = &description.process;
    let stem = files::stem(command.first().map_or("unknown", String::as_str), host, *pid);
    let announcement = announce(&stem, settings);
    if ledger::create().is_none() {
        stderr::say("not enough memory for the ledger; nothing is recorded");
        return None;
    }
    ledger::set_description(&serde_json::to_string(&description).ok()?)?;
    let saved = match settings.writes_files {
        true => sandbox::require(sandbox::allows_files())
            .and_then(|()| settings.write(|folder| save_in(folder, &stem, settings))),
        false => Ok(Names::default()),
    };
    let names = saved.unwrap_or_else(|error| {
        let message = format!(
            "no ledger could be kept in {} ({error}), so there is no report unless the program \
             exits normally",
            settings.folder.display()
        );
        // Where there is no report, nothing else would say why.
        stderr::say(&message);
        ledger::note(Warning::NO_LEDGER, &message);
        Names { stem, ..Names::default() }
    });
    *FILE.names.lock()? = Names { announcement, ..names };
    FILE.writer.store(*pid, Ordering::Release);
    Some(())
}

fn announce(stem: &str, settings: &Settings) -> Option<PathBuf> {
    (settings.writes_files && sandbox::allows(&[libc::SYS_symlinkat])).then_some(())?;
    let folder = settings.spare_folder.as_ref()?;
    for name in files::numbered(stem) {
        let path = folder.join(format!("{name}.{}", files::ANNOUNCEMENT));
        match rustix::fs::symlinkat(stem, rustix::fs::CWD, &path) {
            Err(rustix::io::Errno::EXIST) => {}
            made => return made.ok().map(|()| path),
        }
    }
    None
}

fn describe(settings: &Settings) -> Description {
    let arguments = sandbox::allows_files().then(|| fs::read(sys::proc_file("cmdline")).ok());
    let mut arguments = arguments.flatten().unwrap_or_default();
    let system = sandbox::allows(&[libc::SYS_uname]).then(rustix::system::uname);
    arguments.truncate(LONGEST_COMMAND);
    let variables =
        std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
    let reported = variables
        .filter(|(name, _)| platform::is_reported_variable(name) || is_pool_switch(name))
        .take(64);
    let process = Process {
        command: String::from_utf8_lossy(&arguments)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect(),
        pid: sys::pid(),
        host: system.map(|it| it.nodename().to_string_lossy().into_owned()).unwrap_or_default(),
        rank: platform::rank(|name| std::env::var(name).ok()),
        run_id: settings.options.run_id.clone(),
        directory: settings.directory.to_string_lossy().into_owned(),
        environment: reported
            .map(|(name, value)| {
                (name, value.to_string_lossy().chars().take(LONGEST_VALUE).collect())
            })
            .collect(),
        all_stacks: settings.options.all_stacks,
        ..Process::default()
    };
    // SAFETY: it returns a static string.
    let glibc = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }
        .to_string_lossy()
        .into_owned();
    Description {
        process,
        glibc: Some(glibc),
        allocator: crate::bind::landmarks().map(|known| known.allocator_name.clone()),
        is_attached: crate::elf::is_attached(),
    }
}

/// Moves the ledger into a file, under a stem that no report has either. The file gets its name
/// once it is whole and locked.
fn save_in(folder: &Path, stem: &str, settings: &Settings) -> io::Result<Names> {
    let is_remote = NETWORK_FILE_SYSTEMS.contains(&(rustix::fs::statfs(folder)?.f_type as u32));
    for stem in files::numbered(stem) {
        let [report, shown] = ["json", "ledger"].map(|kind| folder.join(format!("{stem}.{kind}")));
        let local = || files::local_stem(&stem, settings.options.run_id.as_deref()) + ".ledger";
        let path = if is_remote { std::env::temp_dir().join(local()) } else { shown.clone() };
        let draft = path.with_extension("part");
        let mode = if is_remote { 0o600 } else { 0o666 };
        let file =
            match File::options().read(true).write(true).create_new(true).mode(mode).open(&draft) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                opened => opened?,
            };
        if [&report, &shown, &path].iter().any(|taken| taken.symlink_metadata().is_ok()) {
            fs::remove_file(draft)?;
            continue;
        }
        // SAFETY: sites are locked, and nothing else is changed before the first call is counted.
        let moved =
            site_index::with_all_locked(|| unsafe { ledger::move_into(&file, path.clone()) });
        let saved = moved.unwrap_or(Err(io::ErrorKind::Deadlock.into())).and_then(|()| {
            lock_until_exit(&draft);
            fs::rename(&draft, &path)?;
            if is_remote { symlink(&path, &shown) } else { Ok(()) }
        });
        saved.inspect_err(|_| {
            [&draft, &path].into_iter().for_each(|made| drop(fs::remove_file(made)))
        })?;
        let files = if is_remote { vec![path, shown] } else { vec![path] };
        return Ok(Names { stem, files, announcement: None });
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// The lock tells readers that the process is running. A mapping of its own keeps it once the
/// descriptor is closed, and no child gets that mapping.
fn lock_until_exit(path: &Path) -> Option<()> {
    let file = File::open(path).ok()?;
    rustix::fs::flock(&file, FlockOperation::NonBlockingLockExclusive).ok()?;
    // SAFETY: it is a new mapping, which is never used.
    unsafe {
        let page = mm::mmap(std::ptr::null_mut(), 1, ProtFlags::empty(), MapFlags::SHARED, file, 0);
        mm::madvise(page.ok()?, 1, Advice::LinuxDontFork).ok()
    }
}

/// Leaves the ledger to those who have it open, and removes its folder if that is empty.
pub fn remove(names: &Names, settings: &Settings) {
    if sandbox::allows_files() {
        names.files.iter().for_each(|path| drop(fs::remove_file(path)));
        let _ = fs::remove_dir(&settings.folder);
    }
}
