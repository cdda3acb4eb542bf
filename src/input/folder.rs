//! Finds the reports and ledgers in a folder.

pub use super::file::{LEDGER, is_named_ledger};

use super::{Cause, Merger, Unreadable, file};
use anyhow::{Context, Result};
use gputrack_report::{FileCache, Process, Report};
use std::collections::{BTreeSet, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub const JSON: &str = "json";

/// Each process is read by its stem, and each file under another name by its path.
pub(super) fn merge(
    folder: &Path,
    by_path: impl Fn(&Path) -> Result<Report, Unreadable>,
    by_stem: impl Fn(&Path) -> Result<Report, Unreadable>,
    mut visit: impl FnMut(&Report),
) -> Result<Report> {
    let name = || folder.display().to_string();
    let (named, renamed): (Vec<_>, Vec<_>) =
        candidates(folder).with_context(name)?.into_iter().partition(|path| is_ours(path));
    let mut merger = Merger::default();
    for stem in stems_of(named) {
        match by_stem(&stem).inspect(&mut visit) {
            Ok(report) => merger.add(report),
            Err(error) => merger.add_damaged(&error),
        }
    }
    // A report under another name counts too, unless it is a copy or a merge of those above.
    let known: HashSet<_> = merger.processes().iter().map(identity).collect();
    for path in renamed.iter().filter(|path| path.is_file()) {
        match by_path(path) {
            Ok(report) if report.processes.iter().all(|p| known.contains(&identity(p))) => {}
            Ok(report) => {
                visit(&report);
                merger.add(report);
            }
            Err(error) if was_a_report(&error) => merger.add_damaged(&error),
            Err(_) => {}
        }
    }
    merger.finish().with_context(|| format!("{}: holds no readable report or ledger", name()))
}

/// What stays the same through a process's life. In containers, host and pid repeat from run to run.
fn identity(process: &Process) -> impl Eq + Hash + use<> {
    let Process { host, pid, command, run_id, totals, .. } = process;
    (host.clone(), *pid, command.clone(), run_id.clone(), totals.first().copied())
}

/// Whether a file that has neither our name nor a readable content was once a report.
pub fn was_a_report(error: &Unreadable) -> bool {
    match error.cause {
        Cause::Damaged(_) | Cause::Ledger(_) => true,
        Cause::Truncated | Cause::NewerSchema(_) => fs::read(&error.path)
            .is_ok_and(|bytes| encoding_rs::UTF_8.decode(&bytes).0.contains("\"gputrack\"")),
        _ => false,
    }
}

/// Every file that may be a report or a ledger.
pub fn candidates(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut paths = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        // A dangling link stays in: it may be another node's ledger. A pipe would block.
        if path.extension().is_some_and(|extension| extension == JSON || extension == LEDGER)
            && (entry.file_type().is_ok_and(|it| it.is_file())
                || path.metadata().map_or(true, |found| found.is_file()))
        {
            paths.insert(path);
        }
    }
    Ok(paths)
}

pub fn is_ours(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.as_encoded_bytes().starts_with(b"gputrack."))
}

fn stems_of(paths: impl IntoIterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
    paths.into_iter().map(|path| path.with_extension("")).collect()
}

/// One path per process that wrote here, without the extension.
pub fn stems(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    Ok(stems_of(candidates(folder)?.into_iter().filter(|path| is_ours(path))))
}

/// Not `with_extension`, which would replace the pid.
pub fn file_of(stem: &Path, extension: &str) -> PathBuf {
    let mut path = stem.as_os_str().to_owned();
    path.push(format!(".{extension}"));
    path.into()
}

/// Reads a process's report, or else its ledger, and says which file it was.
pub fn read_process(stem: &Path, cache: &FileCache) -> Result<(PathBuf, Report), Unreadable> {
    let attempt = |extension| {
        let path = file_of(stem, extension);
        file::read(&path, cache).map(|report| (path, report))
    };
    attempt(JSON).or_else(|_| attempt(LEDGER)).or_else(|ledger| {
        // The process may have finished between the two attempts.
        attempt(JSON)
            .map_err(|json| if json.path.symlink_metadata().is_ok() { json } else { ledger })
    })
}
