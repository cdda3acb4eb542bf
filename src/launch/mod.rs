//! Starts a program under the shim and gathers what its processes leave.

mod cgroup;
mod harvest;
mod no_pools;
mod program;
mod signals;
mod spare;

pub use cgroup::Kills;
pub use harvest::{Harvest, Observed};
pub use no_pools::turn_pools_off;
pub use program::{explain_failure, obstacle};
pub use signals::{end_like, supervise, supervise_and};

use crate::input::folder;
use crate::{output, shim};
use anyhow::{Context, Result};
use gputrack_ledger::options;
use spare::SpareFolder;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// One program and its descendants, told from other users of the folder by an ID.
pub struct Run {
    id: String,
    folder: PathBuf,
    /// What the folder held before.
    earlier: BTreeSet<PathBuf>,
    spare: Option<SpareFolder>,
}

impl Run {
    /// An unusable folder is replaced by a temporary one: the program runs and the report is kept.
    pub fn prepare(folder: Option<PathBuf>) -> Result<Self> {
        let wanted = folder.unwrap_or_else(|| ".".into());
        Self::in_folder(&wanted).or_else(|error| {
            let cause = format!("cannot write to {}: {error}", wanted.display());
            let spare = tempfile::Builder::new().prefix("gputrack-reports-").tempdir();
            let spare = spare.context(cause.clone())?.keep();
            output::note(&format!("{cause}; reports go to {}", spare.display()));
            Ok(Self::in_folder(&spare)?)
        })
    }

    fn in_folder(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let folder = folder.canonicalize()?;
        rustix::fs::access(&folder, rustix::fs::Access::WRITE_OK)?;
        let id = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        let spare = SpareFolder::new().ok();
        Ok(Self { id, earlier: folder::stems(&folder)?, folder, spare })
    }

    /// `words` is the program and its arguments.
    pub fn command(&self, words: &[OsString]) -> Result<Command> {
        let inherited = |name| env::var_os(name).unwrap_or_default();
        // Only root's programs can become another user.
        let is_root = rustix::process::geteuid().is_root();
        let shim = if is_root && self.spare.is_some() {
            shim::path_for_all_users()
        } else {
            shim::path()
        }?;
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .env("LD_PRELOAD", preload_first(&shim, &inherited("LD_PRELOAD")))
            .env("ASAN_OPTIONS", allow_any_link_order(inherited("ASAN_OPTIONS")))
            .env(options::OUT, &self.folder)
            .envs(self.spare.iter().map(|spare| (gputrack_ledger::options::SPARE_OUT, &spare.path)))
            .env(options::QUIET, "1")
            .env(options::RUN_ID, &self.id);
        Ok(command)
    }
}

/// The shim must come before any allocator, and only once.
fn preload_first(shim: &Path, inherited: &OsStr) -> OsString {
    let is_shim = |entry| Path::new(OsStr::from_bytes(entry)).ends_with(shim::FILE_NAME);
    let others = inherited.as_bytes().split(|byte| b": ".contains(byte));
    let mut entries = vec![shim.as_os_str().as_bytes()];
    entries.extend(others.filter(|entry| !entry.is_empty() && !is_shim(entry)));
    OsString::from_vec(entries.join(&b':'))
}

/// AddressSanitizer otherwise refuses to start behind a preloaded library.
fn allow_any_link_order(mut options: OsString) -> OsString {
    if !options.is_empty() {
        options.push(":");
    }
    options.push("verify_asan_link_order=0");
    options
}
