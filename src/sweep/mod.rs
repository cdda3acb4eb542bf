//! Runs one command on each of several versions of a library.
//!
//! A [`source`] is a folder or a release that [`pip`] fetches. [`measure`] runs the command on its
//! [`install`], with a [`redirect`] if the program passes over the search path. Each run gets a
//! [`verdict`] in the [`table`], from which [`bisect`] picks the next.

mod bisect;
mod folder;
mod install;
mod measure;
mod pip;
mod redirect;
mod source;
mod table;
mod verdict;
mod wording;

pub use table::{Row, State, Table};
pub use wording::TITLES;

use crate::output;
use anyhow::Result;
use folder::Folder;
use gputrack_report::text::printable;
use install::Install;
use measure::{Attempt, Miss, Runner};
use pip::Pip;
use source::{Origin, Source};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

pub struct Request<'a> {
    pub sources: &'a [String],
    pub words: &'a [OsString],
    pub out: &'a Path,
    pub api: Option<&'a str>,
    pub bisects: bool,
    pub patience: Duration,
}

pub fn run(request: &Request) -> Result<Table> {
    let Request { words, api, patience, .. } = *request;
    let pip = Pip::for_program(&words[0]);
    let sources = source::expand(request.sources, &pip)?;
    if sources.iter().any(|source| matches!(source.origin, Origin::Pip(_))) {
        pip.command()?;
    }
    let folder = Folder::open(request.out)?;
    let mut runner = Runner { words, patience, pinned: BTreeSet::new() };
    let mut attempts = Vec::from_iter(sources.iter().map(|_| None));
    let mut table = Table::of(&sources, &attempts, api);
    for number in 1.. {
        let states = Vec::from_iter(table.versions.iter().map(|row| row.state));
        let in_turn = || states.iter().position(|&state| state == State::NotRun);
        let Some(at) = (if request.bisects { bisect::next(&states) } else { in_turn() }) else {
            break;
        };
        let of_all = if request.bisects { "at most " } else { "" };
        output::note(&format!("{} ({number} of {of_all}{})", sources[at].label, sources.len()));
        attempts[at] = Some(attempt(&sources[at], &pip, &folder, &mut runner)?);
        table = Table::of(&sources, &attempts, api);
        folder.save(&table)?;
        for (api, result) in table.versions[at].results() {
            step(&api.map_or(result.clone(), |api| format!("{api} {result}")));
        }
    }
    table.finish();
    folder.save(&table)?;
    Ok(table)
}

fn step(text: &str) {
    output::tell(&format!("  {}\n", printable(text)));
}

fn attempt(source: &Source, pip: &Pip, folder: &Folder, runner: &mut Runner) -> Result<Attempt> {
    let top = match &source.origin {
        Origin::Folder(path) => path.clone(),
        Origin::Pip(_) => folder.package(&source.slug()),
    };
    if let (Origin::Pip(requirement), false) = (&source.origin, top.exists()) {
        step("fetching");
        if let Err(why) = pip.fetch(requirement, &top) {
            let why = format!("pip says: {why}. Check the version, then run the sweep again");
            return Ok(Err(Miss::NotInstalled(why)));
        }
    }
    let install = Install::scan(&top);
    if install.files.is_empty() {
        let why = "it has no shared library; name the folder or the wheel that has the GPU library";
        return Ok(Err(Miss::NotInstalled(why.to_owned())));
    }
    let (run, fingerprint) =
        (folder.run(&source.slug())?, folder::fingerprint(runner.words, &install));
    if let Some(measurement) = folder::recall(&run, fingerprint) {
        step("measured before the interruption");
        return Ok(Ok(measurement));
    }
    let python_path =
        (install.has_python && matches!(source.origin, Origin::Pip(_))).then_some(&*top);
    let attempt = runner.measure(&install, python_path, &run)?;
    if let Ok(measurement) = &attempt {
        folder::remember(&run, fingerprint, measurement)?;
    }
    Ok(attempt)
}
