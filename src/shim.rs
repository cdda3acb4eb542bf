//! The embedded libgputrack.so, and its extraction to where the loader can take it.

use anyhow::{Result, bail, ensure};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::process::geteuid;
use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = "libgputrack.so";
pub(crate) static SHIM: &[u8] = include_bytes!(env!("EMBEDDED_SHIM"));
const DIGEST: &str = env!("EMBEDDED_SHIM_DIGEST");

/// A copy of the shim that only this user can change, at a path that `LD_PRELOAD` can carry.
pub fn path() -> Result<PathBuf> {
    let mut refusals = Vec::new();
    for base in bases() {
        match extract(&base, Readers::Me) {
            Ok(path) => return Ok(path),
            Err(why) => refusals.push(format!("{}: {why}", base.display())),
        }
    }
    bail!("no folder can hold {FILE_NAME} ({}); set TMPDIR to one that can", refusals.join("; "))
}

/// One that the program can still load once it has become another user, where a folder allows it.
pub(crate) fn path_for_all_users() -> Result<PathBuf> {
    let is_open = |folder: &Path| folder.metadata().is_ok_and(|found| found.mode() & 0o001 != 0);
    // A cache that the user has named is where it goes in any case.
    let candidates = if env::var_os("XDG_CACHE_HOME").is_some() { 1 } else { usize::MAX };
    let mut open = bases().take(candidates).filter(|base| base.ancestors().all(is_open));
    open.find_map(|base| extract(&base, Readers::All).ok()).map_or_else(path, Ok)
}

#[derive(Clone, Copy)]
enum Readers {
    Me,
    All,
}

/// The cache comes first: it outlasts a login, and the nodes of a cluster share it.
fn bases() -> impl Iterator<Item = PathBuf> {
    let folder = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    // Under sudo, HOME may be somebody else's.
    let home = folder("HOME").filter(|home| home.metadata().is_ok_and(|found| is_mine(&found)));
    let cache = folder("XDG_CACHE_HOME").or(home.map(|home| home.join(".cache")));
    let chosen = [cache, folder("XDG_RUNTIME_DIR"), folder("TMPDIR")];
    chosen.into_iter().flatten().chain(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from))
}

fn is_mine(file: &fs::Metadata) -> bool {
    file.uid() == geteuid().as_raw()
}

fn extract(base: &Path, readers: Readers) -> Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(base)?;
    let base = base.canonicalize()?;
    ensure!(
        !base.to_string_lossy().contains([' ', ':', '$', '\n']),
        "LD_PRELOAD cannot carry a space, a colon or a dollar sign"
    );
    ensure!(!statvfs(&base)?.f_flag.contains(StatVfsMountFlags::NOEXEC), "mounted noexec");
    let mode = base.metadata()?.mode();
    ensure!(mode & 0o002 == 0 || mode & 0o1000 != 0, "anybody can replace what is in it");

    let (suffix, mode) = match readers {
        Readers::Me => ("", 0o700),
        Readers::All => ("-readable", 0o755),
    };
    let mine = own_folder(base.join(format!("gputrack-{}{suffix}", geteuid().as_raw())), mode)?;
    let folder = own_folder(mine.join(DIGEST), mode)?;
    let path = folder.join(FILE_NAME);
    let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
    if !(is_file && fs::read(&path).is_ok_and(|bytes| bytes == SHIM)) {
        // The rename lets a concurrent run see a whole file or none.
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(SHIM)?;
        draft.as_file().set_permissions(Permissions::from_mode(mode & 0o555))?;
        draft.persist(&path)?;
    }
    Ok(path)
}

/// A folder of this user's that gives others no more than `mode` does.
fn own_folder(path: PathBuf, mode: u32) -> Result<PathBuf> {
    match DirBuilder::new().mode(mode).create(&path) {
        // The umask may have taken some away.
        Ok(()) => fs::set_permissions(&path, Permissions::from_mode(mode))?,
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let found = path.symlink_metadata()?;
    ensure!(
        found.is_dir() && is_mine(&found) && found.mode() & 0o077 & !mode == 0,
        "{} is not a private folder",
        path.display()
    );
    Ok(path)
}
