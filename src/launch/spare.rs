//! A folder for the files of processes that drop root's privileges, and can't write to the usual one.

use crate::input::folder;
use anyhow::{Context, Result, bail, ensure};
use gputrack_core::{files, ledger};
use rustix::fs::{Mode, OFlags};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Anybody can add a file to it, but only the run's processes know its name.
pub struct SpareFolder {
    /// Nobody else can list it.
    parent: TempDir,
    pub path: PathBuf,
}

impl SpareFolder {
    pub fn new(name: &str) -> io::Result<Self> {
        // TMPDIR may be one that only root can enter.
        let parent = tempfile::Builder::new().prefix("gputrack-spare-").tempdir_in("/tmp")?;
        let path = parent.path().join(name);
        fs::create_dir(&path)?;
        fs::set_permissions(&path, Permissions::from_mode(0o1733))?;
        fs::set_permissions(parent.path(), Permissions::from_mode(0o711))?;
        Ok(Self { parent, path })
    }

    /// Copies its files to `folder`. It stays if any of them can't be, and the errors say why.
    pub fn empty_into(&mut self, folder: &Path, keep_ledgers: bool) -> Vec<anyhow::Error> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let copy = |path: PathBuf| {
            copy(&path, folder, keep_ledgers).with_context(|| path.display().to_string()).err()
        };
        let errors: Vec<_> = entries.map(|entry| entry.path()).filter_map(copy).collect();
        self.parent.disable_cleanup(!errors.is_empty());
        errors
    }
}

/// The writer had fewer rights than this process has, so no link of its making is followed.
fn copy(path: &Path, to: &Path, keep_ledger: bool) -> Result<()> {
    let (stem, extension) = (path.file_stem().unwrap_or_default(), path.extension());
    let Some(extension @ ("json" | folder::LEDGER)) = extension.and_then(|text| text.to_str())
    else {
        return Ok(());
    };
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    ensure!(file.metadata()?.is_file(), "not a plain file");
    if ledger::has_writer(&file) {
        bail!("its process is still running as another user, and is not in this report");
    }
    let (mut copy, copied) = files::create_new(to, &stem.to_string_lossy(), extension)?;
    io::copy(&mut file, &mut copy)?;
    // A process that made its ledger as root could not remove it.
    if extension == "json" && !keep_ledger {
        let _ = fs::remove_file(copied.with_extension(folder::LEDGER));
    }
    Ok(())
}
