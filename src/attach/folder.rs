//! A folder that the process can see, in whatever namespaces it is, with the shim in it. The shim
//! removes it once it is loaded.

use super::target::{Target, explained, field};
use crate::{host, shim};
use anyhow::{Context, Result, bail, ensure};
use gputrack_ledger::files::ATTACHED_SHIM;
use rustix::fs::{Mode, OFlags, StatVfsMountFlags, fstatvfs, mkdirat, openat};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

const BASES: [&str; 4] = ["tmp", "var/tmp", "dev/shm", "run"];

pub struct Folder {
    base: OwnedFd,
    name: String,
    /// As the process sees it.
    pub inside: String,
}

/// Files are made as the process's user, who can then read them, and lead root to no harm with a link.
struct AsItsUser([u32; 2]);

impl AsItsUser {
    fn new(user: u32, group: u32) -> Self {
        // SAFETY: they change only the IDs with which this thread uses files.
        Self(unsafe { [libc::setfsgid(group), libc::setfsuid(user)] }.map(|before| before as u32))
    }
}

impl Drop for AsItsUser {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { (libc::setfsuid(self.0[1]), libc::setfsgid(self.0[0])) };
    }
}

impl Folder {
    /// Its name is the same for each attach to one process, and so is the stub that has it.
    pub fn make(target: &Target) -> Result<Self> {
        let status = target.text("status")?;
        let last = |name| field(&status, name).rsplit('\t').next()?.parse::<u32>().ok();
        let (user, group) = last("Uid").zip(last("Gid")).context("/proc does not give its user")?;
        let started = host::field(&target.text("stat")?, 22).unwrap_or(0);
        let name = format!("gputrack-{:x}-{started:x}", last("NSpid").unwrap_or(target.pid));
        let root = OwnedFd::from(File::open(target.path("root")).map_err(explained)?);
        let (_user, mut refusals) = (AsItsUser::new(user, group), Vec::new());
        for base in BASES {
            match Self::make_in(&root, base, &name, user) {
                Ok(folder) => return Ok(folder),
                Err(why) => refusals.push(format!("/{base}: {why}")),
            }
        }
        bail!("it has no folder to load a library from ({})", refusals.join("; "))
    }

    fn make_in(root: &OwnedFd, path: &str, name: &str, user: u32) -> Result<Self> {
        // A link would be followed from this process's root.
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let enter = |above: OwnedFd, part| openat(above, part, flags, Mode::empty());
        let base = path.split('/').try_fold(root.try_clone()?, enter)?;
        ensure!(!fstatvfs(&base)?.f_flag.contains(StatVfsMountFlags::NOEXEC), "mounted noexec");
        match mkdirat(&base, name, Mode::RWXU) {
            Err(rustix::io::Errno::EXIST) => {}
            made => made?,
        }
        let folder = Self { base, name: name.to_owned(), inside: format!("/{path}/{name}") };
        let found = folder.path().symlink_metadata()?;
        let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
        ensure!(is_private, "{name} is not a private folder");
        folder.fill().inspect_err(|_| drop(fs::remove_dir_all(folder.path())))?;
        Ok(folder)
    }

    fn fill(&self) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.path())?;
        draft.write_all(shim::SHIM)?;
        draft.as_file().set_permissions(fs::Permissions::from_mode(0o500))?;
        Ok(draft.persist(self.path().join(ATTACHED_SHIM)).map(drop)?)
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}/{}", self.base.as_raw_fd(), self.name).into()
    }

    pub fn remove(self) {
        let _ = fs::remove_dir_all(self.path());
    }
}
