//! After a run: finds its reports, and writes those that killed processes could not.

use super::Run;
use crate::input::{Merger, folder};
use crate::output;
use anyhow::Result;
use gputrack_core::report::{Ended, Report};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub struct Harvest {
    pub report: Report,
    /// The file, or the folder where there are several.
    pub location: String,
}

impl Run {
    /// None where no process made a GPU call.
    pub fn harvest(&self, keep_ledgers: bool) -> Option<Harvest> {
        let stems = folder::stems(&self.folder)
            .inspect_err(|error| output::note(&format!("{}: {error}", self.folder.display())))
            .ok()?;
        let mut merger = Merger::default();
        let mut files = Vec::new();
        for stem in stems.difference(&self.earlier) {
            match folder::read_process(stem) {
                Ok((file, report)) if self.owns(&report) => {
                    files.push(settle(file, &report, keep_ledgers));
                    merger.add(report);
                }
                Ok(_) => {}
                Err(_) if may_be_in_progress(stem) => {}
                Err(error) => merger.add_damaged(&error),
            }
        }
        let location = if let [only] = &files[..] { only } else { &self.folder };
        let here = env::current_dir().unwrap_or_default();
        let location = location.strip_prefix(here).unwrap_or(location).to_string_lossy();
        let location = if location.is_empty() { ".".to_owned() } else { location.into_owned() };
        Some(Harvest { report: merger.finish()?, location })
    }

    fn owns(&self, report: &Report) -> bool {
        report.processes.iter().any(|process| process.run_id.as_ref() == Some(&self.id))
    }
}

/// Whether a live process, of another run or one that outlasts this, may still be writing there.
fn may_be_in_progress(stem: &Path) -> bool {
    let name = stem.to_string_lossy();
    // The name ends in the pid, or in the pid and a small number that made it unique.
    let pid = name.rsplit('.').take(2).filter_map(|part| part.parse::<u32>().ok()).max();
    pid.is_some_and(|pid| Path::new(&format!("/proc/{pid}")).exists())
}

/// Turns a dead process's ledger into a report, and returns the file to name.
fn settle(file: PathBuf, report: &Report, keep_ledger: bool) -> PathBuf {
    let is_running = report.processes.iter().any(|process| process.ended == Ended::Running);
    if is_running || file.extension().is_none_or(|extension| extension != folder::LEDGER) {
        return file;
    }
    match write_beside(&file, report) {
        Ok(json) => {
            if !keep_ledger {
                remove_ledger(&file);
            }
            json
        }
        Err(error) => {
            output::note(&format!("cannot write a report for {}: {error}", file.display()));
            file
        }
    }
}

fn write_beside(ledger: &Path, report: &Report) -> Result<PathBuf> {
    let text = serde_json::to_string(report)? + "\n";
    let path = ledger.with_extension("json");
    let mut file = fs::File::create_new(&path)?;
    file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(&path)))?;
    Ok(path)
}

/// On a network file system the name is a link to a ledger on a local disk.
fn remove_ledger(ledger: &Path) {
    if let Ok(local) = ledger.canonicalize() {
        let _ = fs::remove_file(local);
    }
    let _ = fs::remove_file(ledger);
}
