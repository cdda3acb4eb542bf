//! A folder of the run's own. Each process announces its first GPU call there, and one that has dropped
//! root's privileges, and can't write to the usual folder, leaves its files there.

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
        let make_in =
            |folder| tempfile::Builder::new().prefix("gputrack-spare-").tempdir_in(folder);
        let parent = make_in("/tmp".into()).or_else(|_| make_in(std::env::temp_dir()))?;
        fs::set_permissions(parent.path(), Permissions::from_mode(0o711))?;
        let path = tempfile::Builder::new().rand_bytes(20).tempdir_in(&parent)?.keep();
        fs::set_permissions(&path, Permissions::from_mode(0o1733))?;
        let _removed_on_drop = parent.keep();
        Ok(Self { path })
    }

    /// The stem of each process that has announced itself. The announcements are removed.
    pub fn take_announcements(&self) -> Vec<String> {
        let paths = self.paths().filter(|path| is_announcement(path));
        let take = |path: PathBuf| {
            let target = path.read_link();
            let _ = fs::remove_file(path);
            Some(target.ok()?.file_name()?.to_str()?.to_owned())
        };
        paths.filter_map(take).collect()
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    /// Moves its files to `folder`, and gives those that had to stay.
    pub fn empty_into(&self, folder: &Path, keep_ledgers: bool) -> Vec<Unreadable> {
        let left = self.paths().filter_map(|path| {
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
        self.take_announcements();
        self.remove_if_empty();
    }
}

fn is_announcement(path: &Path) -> bool {
    path.extension() == Some(files::ANNOUNCEMENT.as_ref())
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
