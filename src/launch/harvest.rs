//! After a run: finds its reports, and writes those that killed processes could not.

use super::Run;
use crate::driver::Readings;
use crate::input::{Cause, Merger, Unreadable, folder};
use crate::output;
use crate::workers::Workers;
use anyhow::Result;
use gputrack_ledger::files;
use gputrack_report::{Ended, FileCache, Process, Report, add_workers, only_listed_gpus, platform};
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub struct Harvest {
    pub report: Report,
    /// The file, or the folder where there are several.
    pub location: String,
}

/// What `run` has seen from outside.
#[derive(Default)]
pub struct Observed {
    pub driver: Readings,
    pub workers: Workers,
    /// The program, if the kernel killed it or the process that it waited for.
    pub killed: Option<u32>,
}

impl Run {
    /// None where no process made a GPU call.
    pub fn harvest(&self) -> Option<Harvest> {
        self.harvest_with(&Observed::default(), false)
    }

    /// The same, with what was read of the processes and of their workers put in their reports.
    pub fn harvest_with(&self, observed: &Observed, keep_ledgers: bool) -> Option<Harvest> {
        let Observed { driver, workers, killed } = observed;
        let (mut merger, cache) = (Merger::default(), &FileCache::default());
        let announced = Vec::from_iter(self.spare.iter().flat_map(|it| it.take_announcements()));
        let left = self.spare.iter().flat_map(|spare| spare.empty_into(&self.folder, keep_ledgers));
        left.for_each(|file| merger.add_damaged(&file));
        let mut stems = folder::stems(&self.folder)
            .inspect_err(|error| output::note(&format!("{}: {error}", self.folder.display())))
            .ok()?;
        keep_own_nodes(&mut stems, &announced);
        for stem in vanished(announced, stems.difference(&self.earlier)) {
            // The empty ledger tells whoever reads the folder later that a process is missing.
            let made = files::create_new(&self.folder, &stem, folder::LEDGER);
            let path = made.map_or_else(|_| stem.into(), |(_, path)| path);
            merger.add_damaged(&Unreadable { path, cause: Cause::Vanished });
        }
        let mut files = Vec::new();
        let is_alone = stems.difference(&self.earlier).count() == 1;
        let reported =
            self.reported(stems.difference(&self.earlier).filter(|_| !workers.is_empty()), cache);
        for stem in stems.difference(&self.earlier) {
            match folder::read_process(stem, cache) {
                Ok((file, report)) if self.owns(&report) && died_without_gpu_work(&report) => {
                    remove_ledger(&file)
                }
                Ok((file, mut report)) if self.owns(&report) => {
                    let of_workers = local_process(&report).map(|it| workers.of(it.pid, &reported));
                    let is_amended = add_driver(&mut report, driver, is_alone)
                        | add_workers(&mut report, &of_workers.unwrap_or_default());
                    let is_it = |it: &Process| {
                        it.ended == Ended::Abnormal && (is_alone || Some(it.pid) == *killed)
                    };
                    if killed.is_some() && local_process(&report).is_some_and(is_it) {
                        report.add_kill();
                    }
                    files.push(settle(file, &report, is_amended, keep_ledgers));
                    merger.add(report);
                }
                Ok(_) => {}
                Err(_) if is_just_begun(stem) || self.is_another_runs(stem) => {}
                Err(error) => merger.add_damaged(&error),
            }
        }
        let location = if let [only] = &files[..] { only } else { &self.folder };
        let here = env::current_dir().unwrap_or_default();
        let location = location.strip_prefix(here).unwrap_or(location).to_string_lossy();
        let location = if location.is_empty() { ".".to_owned() } else { location.into_owned() };
        Some(Harvest { report: merger.finish()?, location })
    }

    /// The IDs of this machine's processes that have a report of their own.
    fn reported<'a>(
        &self,
        stems: impl Iterator<Item = &'a PathBuf>,
        cache: &FileCache,
    ) -> BTreeSet<u32> {
        let reports = stems.filter_map(|stem| Some(folder::read_process(stem, cache).ok()?.1));
        let own = reports.filter(|report| self.owns(report) && !died_without_gpu_work(report));
        own.filter_map(|report| Some(local_process(&report)?.pid)).collect()
    }

    fn owns(&self, report: &Report) -> bool {
        report.processes.iter().any(|process| process.run_id.as_ref() == Some(&self.id))
    }

    /// For files that cannot be read. On a network file system, a link to a ledger names its run.
    /// A report that another node is still writing does not, but a rank answers for its own node.
    fn is_another_runs(&self, stem: &Path) -> bool {
        if let Ok(target) = folder::file_of(stem, folder::LEDGER).read_link() {
            return !files::names_run(&target, &self.id);
        }
        let name = stem.file_name().unwrap_or_default().to_string_lossy();
        platform::rank(|name| env::var(name).ok()).is_some()
            && !files::names_host(&name, &crate::host::name())
    }
}

/// Every rank of a job may have a `run` of its own, and they must not all read each other's reports.
/// Rank 0 may be a batch script, which starts processes on other nodes.
fn keep_own_nodes(stems: &mut BTreeSet<PathBuf>, announced: &[String]) {
    if platform::rank(|name| env::var(name).ok()).is_some_and(|rank| rank > 0) {
        let host = crate::host::name();
        stems.retain(|stem| {
            let name = stem.file_name().unwrap_or_default().to_string_lossy();
            files::names_host(&name, &host) || announced.iter().any(|own| name.starts_with(own))
        });
    }
}

/// The announced stems that are left once each of the folder's has been matched with one.
fn vanished<'a>(
    mut announced: Vec<String>,
    found: impl Iterator<Item = &'a PathBuf>,
) -> Vec<String> {
    for name in found.filter_map(|stem| stem.file_name()?.to_str()) {
        let place_of = |name: &str| announced.iter().position(|stem| stem == name);
        // A number is added to a stem that was taken.
        if let Some(place) = place_of(name).or_else(|| place_of(name.rsplit_once('.')?.0)) {
            announced.swap_remove(place);
        }
    }
    announced
}

/// Whether a process, of another run or one that outlasts this, is only now making its ledger.
fn is_just_begun(stem: &Path) -> bool {
    let is_empty = |file: &fs::File| file.metadata().is_ok_and(|found| found.len() == 0);
    fs::File::open(folder::file_of(stem, folder::LEDGER))
        .is_ok_and(|file| is_empty(&file) || gputrack_ledger::has_writer(&file))
}

/// At a normal exit, the shim itself removes the ledger of a process that only listed the GPUs. One
/// with no call at all was made ahead of a sandbox.
fn died_without_gpu_work(report: &Report) -> bool {
    let is_blank = report.apis.is_empty() && report.warnings.is_empty();
    (is_blank || only_listed_gpus(report))
        && report.processes.iter().all(|p| p.ended == Ended::Abnormal)
}

fn local_process(report: &Report) -> Option<&Process> {
    report.processes.first().filter(|process| process.host == crate::host::name())
}

fn add_driver(report: &mut Report, driver: &Readings, is_alone: bool) -> bool {
    let process = local_process(report).cloned();
    let is_added = process.is_some_and(|process| driver.add_to(report, &process, is_alone));
    report.derive();
    is_added
}

/// Turns a dead process's ledger into a report, or writes an amended one again. Returns the file to name.
fn settle(file: PathBuf, report: &Report, is_amended: bool, keep_ledger: bool) -> PathBuf {
    let is_running = report.processes.iter().any(|process| process.ended == Ended::Running);
    let is_ledger = folder::is_named_ledger(&file);
    if is_running || !(is_ledger || is_amended) {
        return file;
    }
    match if is_ledger { write_beside(&file, report) } else { replace(&file, report) } {
        Ok(json) => {
            if is_ledger && !keep_ledger {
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
    write_new(ledger.with_extension("json"), report)
}

/// The old report stays unless the new one is whole.
fn replace(json: &Path, report: &Report) -> Result<PathBuf> {
    fs::rename(write_new(json.with_extension("part"), report)?, json)?;
    Ok(json.to_owned())
}

fn write_new(path: PathBuf, report: &Report) -> Result<PathBuf> {
    let text = serde_json::to_string(report)? + "\n";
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
