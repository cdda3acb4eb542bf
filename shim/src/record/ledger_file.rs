//! Gives the ledger its file, at the first GPU call.

use super::ledger::{self, Ledger};
use super::{STATE, sites};
use crate::start::{self, Settings};
use crate::sys::{self, pages, stderr};
use gputrack_core::ledger::records::Description;
use gputrack_core::ledger::{Header, SIZE};
use gputrack_core::report::{Process, Warning};
use gputrack_core::{files, platform};
use rustix::fs::FlockOperation;
use rustix::mm::{self, Advice, MapFlags};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, symlink};
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::atomic::Ordering;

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
}

/// None for a process that has made no GPU call.
pub fn names() -> Option<Names> {
    (STATE.ledger.pid.load(Ordering::Acquire) == sys::pid())
        .then(|| STATE.ledger.file.lock().map(|names| names.clone()))?
}

/// Whether the ledger has a file. It needs no memory to tell.
pub fn exists() -> bool {
    STATE.ledger.file.lock().is_some_and(|names| !names.files.is_empty())
}

/// The ledger, which stays where it is from now on. The rows' lock must be held.
pub(super) fn create_once() -> Option<Ledger> {
    if STATE.ledger.pid.load(Ordering::Acquire) != 0 {
        return ledger::current();
    }
    let settings = start::settings()?;
    let Some(in_memory) = ledger::current().or_else(ledger::create_in_memory) else {
        stderr::say("not enough memory for the ledger; nothing is recorded");
        return None;
    };
    let description = describe(settings);
    let Process { command, host, pid, .. } = &description.process;
    let mut names = Names {
        stem: files::stem(command.first().map_or("unknown", String::as_str), host, *pid),
        files: Vec::new(),
    };
    let text = in_memory.text(&serde_json::to_string(&description).ok()?);
    // SAFETY: the header is at the start, and nobody else uses this field.
    unsafe { (*in_memory.start().cast::<Header>()).description = text };

    let opened = open(settings, &mut names);
    let moved = sites::with_all_locked(|| {
        let _details = STATE.ledger.details.lock()?;
        let moved = opened.and_then(|file| move_into(&file, in_memory));
        STATE.ledger.pid.store(*pid, Ordering::Release);
        Some(moved)
    })?;
    stderr::discard_pending_size_signal();
    if let Err(error) = moved {
        names.files.drain(..).for_each(|path| drop(fs::remove_file(path)));
        let folder = settings.folder.display();
        ledger::note(
            Warning::NO_LEDGER,
            &format!(
                "no ledger could be kept in {folder} ({error}), so there is no report unless the program exits normally"
            ),
        );
    }
    *STATE.ledger.file.lock()? = names;
    ledger::current()
}

fn describe(settings: &Settings) -> Description {
    let mut arguments = fs::read(sys::proc_file("cmdline")).unwrap_or_default();
    arguments.truncate(LONGEST_COMMAND);
    let variables =
        std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
    let reported = variables.filter(|(name, _)| platform::is_reported_variable(name)).take(64);
    let process = Process {
        command: String::from_utf8_lossy(&arguments)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect(),
        pid: sys::pid(),
        host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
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
    }
}

/// Creates the file under a stem that no report has either.
fn open(settings: &Settings, names: &mut Names) -> io::Result<File> {
    let folder = &settings.folder;
    fs::create_dir_all(folder)?;
    let is_free = |stem: &String| {
        ["json", "ledger"]
            .iter()
            .all(|kind| folder.join(format!("{stem}.{kind}")).symlink_metadata().is_err())
    };
    names.stem =
        files::numbered(&names.stem.clone()).find(is_free).ok_or(io::ErrorKind::AlreadyExists)?;
    let is_remote = NETWORK_FILE_SYSTEMS.contains(&(rustix::fs::statfs(folder)?.f_type as u32));
    let (file, path) = if is_remote {
        let stem = files::local_stem(&names.stem, settings.options.run_id.as_deref());
        files::create_new(&std::env::temp_dir(), &stem, "ledger")?
    } else {
        files::create_new(folder, &names.stem, "ledger")?
    };
    names.files.push(path.clone());
    if is_remote {
        rustix::fs::fchmod(&file, rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR)?;
        let link = folder.join(format!("{}.ledger", names.stem));
        symlink(path, &link)?;
        names.files.push(link);
    }
    // The lock tells readers that the process is running. The mapping keeps it once the descriptor is closed.
    let _ = rustix::fs::flock(&file, FlockOperation::NonBlockingLockExclusive);
    // A store into a hole on a full disk would raise SIGBUS.
    // SAFETY: it is an open descriptor.
    match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, SIZE as libc::off_t) } {
        0 => Ok(file),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

fn move_into(file: &File, ledger: Ledger) -> io::Result<()> {
    // SAFETY: the ledger is this long, and all who could write to it are locked out.
    let bytes = unsafe { std::slice::from_raw_parts(ledger.start(), SIZE) };
    let header = &bytes[..size_of::<Header>()];
    for section in bytemuck::from_bytes::<Header>(header).sections {
        let used =
            &bytes[section.offset as usize..][..(section.used * section.record_size) as usize];
        file.write_all_at(used, section.offset.into())?;
    }
    file.write_all_at(header, 0)?;
    // SAFETY: it is a new mapping of a file that only this process writes. A child must not have
    // it, or it would hold the lock. The old memory has no users left.
    unsafe {
        let mapping =
            mm::mmap(std::ptr::null_mut(), SIZE, pages::READ_WRITE, MapFlags::SHARED, file, 0)?;
        let _ = mm::madvise(mapping, SIZE, Advice::LinuxDontFork);
        let _ = mm::madvise(mapping, SIZE, Advice::Random);
        ledger::move_to(NonNull::new(mapping.cast()).ok_or(io::ErrorKind::OutOfMemory)?);
        pages::unmap(ledger.start(), SIZE);
    }
    Ok(())
}
