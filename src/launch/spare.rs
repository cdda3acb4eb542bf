//! A folder for the files of processes that drop root's privileges, and can't write to the usual one.

use crate::input::{Cause, Unreadable, folder};
use gputrack_ledger::files;
use rustix::fs::{Mode, OFlags};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Anybody can add a file to it, but only the run's processes know its name.
pub struct SpareFolder {
    pub path: PathBuf,
}

impl SpareFolder {
    pub fn new() -> io::Result<Self> {
        // TMPDIR may be one that only root can enter.
        let parent = tempfile::Builder::new().prefix("gputrack-spare-").tempdir_in("/tmp")?;
        fs::set_permissions(parent.path(), Permissions::from_mode(0o711))?;
        let path = tempfile::Builder::new().rand_bytes(20).tempdir_in(&parent)?.keep();
        fs::set_permissions(&path, Permissions::from_mode(0o1733))?;
        let _removed_on_drop = parent.keep();
        Ok(Self { path })
    }

    /// Moves its files to `folder`, and gives those that had to stay.
    pub fn empty_into(&self, folder: &Path, keep_ledgers: bool) -> Vec<Unreadable> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let left = entries.map(|entry| entry.path()).filter_map(|path| {
            let error = take(&path, folder, keep_ledgers).err()?;
            Some(Unreadable { path, cause: Cause::Io(error) })
        });
        let left = left.collect();
        self.remove_if_empty();
        left
    }

    fn remove_if_empty(&self) {
        self.path.ancestors().take(2).for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

impl Drop for SpareFolder {
    fn drop(&mut self) {
        self.remove_if_empty();
    }
}

/// The writer had fewer rights than this process has, so no link of its making is followed.
fn take(path: &Path, to: &Path, keep_ledger: bool) -> io::Result<()> {
    let (stem, extension) = (path.file_stem().unwrap_or_default(), path.extension());
    let Some(extension @ ("json" | folder::LEDGER)) = extension.and_then(|text| text.to_str())
    else {
        return fs::remove_file(path);
    };
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a plain file"));
    }
    if gputrack_ledger::has_writer(&file) {
        return Err(io::Error::other("its process is still running, as another user"));
    }
    let (mut copy, copied) = files::create_new(to, &stem.to_string_lossy(), extension)?;
    io::copy(&mut file, &mut copy)?;
    // A process that made its ledger as root could not remove it.
    if extension == "json" && !keep_ledger {
        let _ = fs::remove_file(copied.with_extension(folder::LEDGER));
    }
    fs::remove_file(path)
}
