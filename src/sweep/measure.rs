//! Runs the command on one version, and makes sure that it was that version which ran.

use super::install::Install;
use super::redirect;
use crate::launch::Run;
use crate::logged::{self, Ending};
use crate::output;
use anyhow::Result;
use gputrack_report::text::{overview, printable};
use gputrack_report::{Library, Report};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

#[derive(Serialize, Deserialize)]
pub struct Measurement {
    pub report: Report,
    /// The version's libraries that were loaded. There is at least one.
    pub served: Vec<Library>,
    /// Why the program did not end well, if it did not.
    pub failure: Option<String>,
}

/// Each with its cause and what to do.
pub enum Miss {
    NotInstalled(String),
    NotStarted(String),
    OtherFile(String),
}

pub type Attempt = Result<Measurement, Miss>;

pub struct Runner<'a> {
    pub words: &'a [OsString],
    pub patience: Duration,
    /// Files that the program loads whatever the search path says.
    pub pinned: BTreeSet<PathBuf>,
}

impl Runner<'_> {
    /// `python_path` is for a wheel with code of its own. `folder` gets the reports and the output.
    pub fn measure(
        &mut self,
        install: &Install,
        python_path: Option<&Path>,
        folder: &Path,
    ) -> Result<Attempt> {
        let log = folder.join("output.txt");
        // What an earlier version needed, this one will.
        let mut audit = (!self.pinned.is_empty())
            .then(|| redirect::build(&self.pinned, install, folder).ok())
            .flatten();
        loop {
            let _ = fs::remove_dir_all(folder.join("reports"));
            let run = Run::prepare(Some(folder.join("reports")))?;
            let mut command = run.command(self.words)?;
            put_first(&mut command, "LD_LIBRARY_PATH", install.folders())?;
            put_first(&mut command, "PYTHONPATH", python_path)?;
            put_first(&mut command, "LD_AUDIT", audit.as_deref())?;
            let failure = match logged::run(&mut command, &log, self.patience)? {
                Ending::Succeeded => None,
                Ending::Failed(why) => Some(format!("{why}; see {}", log.display())),
            };
            let Some(report) = run.harvest().map(|harvest| harvest.report) else {
                let quiet = || format!("no GPU call was seen; see {}", log.display());
                return Ok(Err(Miss::NotStarted(failure.unwrap_or_else(quiet))));
            };
            let (served, others) = install.sort(&report);
            if others.is_empty() {
                return Ok(match (served.is_empty(), failure) {
                    (false, failure) => Ok(Measurement { report, served, failure }),
                    (true, Some(failure)) => Err(Miss::NotStarted(failure)),
                    (true, None) => Err(Miss::OtherFile(format!(
                        "the program loaded none of its libraries, but {}; give a version of one of those",
                        names(&report.libraries)
                    ))),
                });
            }
            let known = self.pinned.len();
            self.pinned.extend(others.iter().map(|library| PathBuf::from(&library.path)));
            let remedy = match redirect::build(&self.pinned, install, folder) {
                Ok(_) if audit.is_some() && self.pinned.len() == known => {
                    "load it by its name alone, so that the search path decides".to_owned()
                }
                Ok(library) => {
                    output::tell(&format!(
                        "  the program loads {}; running it again, redirected\n",
                        printable(&names(&others))
                    ));
                    audit = Some(library);
                    continue;
                }
                Err(remedy) => remedy.to_string(),
            };
            self.pinned.clear();
            return Ok(Err(Miss::OtherFile(format!(
                "the program loaded {} instead; {remedy}",
                names(&others)
            ))));
        }
    }
}

fn names(libraries: &[Library]) -> String {
    let named = libraries
        .iter()
        .map(|library| format!("{} ({})", library.path, overview::release(library)));
    Vec::from_iter(named).join(" and ")
}

fn put_first<'a>(
    command: &mut Command,
    name: &str,
    paths: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let mut paths = Vec::from_iter(paths.into_iter().map(Path::to_owned));
    if !paths.is_empty() {
        paths.extend(
            env::var_os(name).filter(|rest| !rest.is_empty()).iter().flat_map(env::split_paths),
        );
        command.env(name, env::join_paths(paths)?);
    }
    Ok(())
}
