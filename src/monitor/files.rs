//! Finds each process's files, and tells without reading them whether they have changed.

use crate::input::folder::{self, JSON, LEDGER};
use crate::input::{Cause, Unreadable, file};
use gputrack_ledger::has_writer;
use gputrack_report::{FileCache, Report};
use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The later ones are the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// Its ledger is a link to another node's disk.
    Elsewhere,
    Missing,
    Written {
        at: SystemTime,
        length: u64,
    },
    Running,
}

pub struct Files {
    /// The path without its extension. A report takes the place of its ledger at exit.
    pub stem: PathBuf,
    pub version: Version,
    /// Whether the stem is one file's whole name.
    is_whole_name: bool,
}

pub fn list(path: &Path) -> io::Result<Vec<Files>> {
    if !path.is_dir() {
        let files = Files::of_file(path);
        return if files.version == Version::Missing {
            Err(io::ErrorKind::NotFound.into())
        } else {
            Ok(vec![files])
        };
    }
    let stems =
        BTreeSet::from_iter(folder::candidates(path)?.iter().map(|it| it.with_extension("")));
    Ok(stems.into_iter().map(Files::of_stem).collect())
}

impl Files {
    pub fn of_file(path: &Path) -> Self {
        if path.extension().is_some_and(|extension| extension == LEDGER || extension == JSON) {
            return Self::of_stem(path.with_extension(""));
        }
        Self { stem: path.to_owned(), version: version(path), is_whole_name: true }
    }

    fn of_stem(stem: PathBuf) -> Self {
        let version = match [JSON, LEDGER].map(|it| version(&folder::file_of(&stem, it))) {
            [Version::Missing, ledger] => ledger,
            [report, ledger] => report.max(ledger),
        };
        Self { stem, version, is_whole_name: false }
    }

    /// Gives the file that was read, and the report of its one process.
    pub fn read(&self, cache: &FileCache) -> Result<(PathBuf, Report), Unreadable> {
        let (path, report) = match self.is_whole_name {
            true => (self.stem.clone(), file::read(&self.stem, cache)?),
            false => folder::read_process(&self.stem, cache)?,
        };
        match report.processes.len() {
            1 => Ok((path, report)),
            _ => Err(Unreadable { path, cause: Cause::Merged }),
        }
    }

    /// A folder may hold other JSON too.
    pub fn should_be_readable(&self, error: &Unreadable) -> bool {
        folder::is_ours(&error.path) || folder::was_a_report(error) || self.is_whole_name
    }
}

fn version(path: &Path) -> Version {
    match path.metadata() {
        // Opening a pipe would block.
        Ok(file) if file.is_file() && File::open(path).is_ok_and(|it| has_writer(&it)) => {
            Version::Running
        }
        Ok(file) => Version::Written {
            at: file.modified().unwrap_or(SystemTime::UNIX_EPOCH),
            length: file.len(),
        },
        Err(_) if path.is_symlink() => Version::Elsewhere,
        Err(_) => Version::Missing,
    }
}
