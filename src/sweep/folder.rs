//! A sweep's folder: the table, what was fetched, and each version's run.

use super::install::Install;
use super::measure::Measurement;
use super::table::Table;
use crate::output;
use anyhow::{Context, Result, ensure};
use gputrack_report::platform::is_reported_variable;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

const TABLE: &str = "sweep.json";
const PACKAGES: &str = "packages";
const RUNS: &str = "runs";
const MEASUREMENT: &str = "measurement.json";

pub struct Folder {
    path: PathBuf,
    _lock: fs::File,
}

impl Table {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(TABLE);
        let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| {
            format!("cannot read {}, which `gputrack sweep` writes", path.display())
        })
    }
}

impl Folder {
    /// Only an interrupted sweep's runs are used again: after a finished one, anything may have changed.
    pub fn open(path: &Path) -> Result<Self> {
        let earlier = Table::read(path).ok();
        for taken in [TABLE, PACKAGES, RUNS].map(|name| path.join(name)) {
            let is_free = earlier.is_some() || taken.symlink_metadata().is_err();
            ensure!(
                is_free,
                "{} exists, and is not a sweep's; give -o another folder",
                taken.display()
            );
        }
        fs::create_dir_all(path).with_context(|| format!("cannot write to {}", path.display()))?;
        let lock = fs::File::open(path)?;
        let locked = rustix::fs::flock(&lock, rustix::fs::FlockOperation::NonBlockingLockExclusive);
        ensure!(
            locked != Err(rustix::io::Errno::WOULDBLOCK),
            "another sweep is using {}",
            path.display()
        );
        let folder = Self { path: path.canonicalize()?, _lock: lock };
        if earlier.is_some_and(|table| table.is_finished) {
            for run in fs::read_dir(folder.path.join(RUNS)).into_iter().flatten().flatten() {
                let _ = fs::remove_file(run.path().join(MEASUREMENT));
            }
        }
        folder.save(&Table::default())?;
        fs::create_dir_all(folder.path.join(PACKAGES))?;
        Ok(folder)
    }

    pub fn save(&self, table: &Table) -> Result<()> {
        let mut file = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
            .tempfile_in(&self.path)?;
        std::io::Write::write_all(&mut file, output::json(table)?.as_bytes())?;
        file.persist(self.path.join(TABLE))?;
        Ok(())
    }

    pub fn package(&self, slug: &str) -> PathBuf {
        self.path.join(PACKAGES).join(slug)
    }

    pub fn run(&self, slug: &str) -> Result<PathBuf> {
        let folder = self.path.join(RUNS).join(slug);
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }
}

/// What a run depends on, as far as that can be seen.
pub fn fingerprint(words: &[OsString], install: &Install) -> u64 {
    let mut hasher = DefaultHasher::new();
    let mut variables = Vec::from_iter(
        env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_reported_variable)),
    );
    variables.sort();
    (words, env::current_dir().ok(), variables).hash(&mut hasher);
    let files = words.iter().map(Path::new).chain(install.files.iter().map(PathBuf::as_path));
    for file in files.filter_map(|path| path.metadata().ok()).filter(|file| file.is_file()) {
        (file.len(), file.modified().ok()).hash(&mut hasher);
    }
    hasher.finish()
}

pub fn recall(run: &Path, fingerprint: u64) -> Option<Measurement> {
    let (then, measurement): (u64, Measurement) =
        serde_json::from_slice(&fs::read(run.join(MEASUREMENT)).ok()?).ok()?;
    (then == fingerprint && measurement.failure.is_none()).then_some(measurement)
}

pub fn remember(run: &Path, fingerprint: u64, measurement: &Measurement) -> Result<()> {
    output::save(&run.join(MEASUREMENT), &serde_json::to_vec(&(fingerprint, measurement))?)
}
