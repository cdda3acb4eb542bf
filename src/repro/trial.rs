//! Builds a candidate, and runs it under the shim.

use super::build;
use super::c::{self, Heading};
use super::history::{CallId, History};
use super::leak;
use super::makefile;
use super::plan::Plan;
use super::stage::Stage;
use crate::launch::Run;
use crate::logged::{self, Ending};
use crate::output;
use anyhow::Result;
use gputrack_core::report::Finding;
use gputrack_core::text::{numbers, phrases};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// After this many, the search ends with what it has.
const MOST_TRIALS: usize = 400;

#[derive(Clone)]
pub enum Outcome {
    /// In the same place as the program.
    Leaks(Box<Finding>),
    Clean,
    Failed {
        why: String,
        culprit: Option<CallId>,
    },
}

pub struct Bench<'a> {
    pub history: &'a History,
    pub leak: &'a Finding,
    pub stage: &'a Stage,
    /// Gets a numbered folder for each candidate.
    pub folder: PathBuf,
    /// By source and number of cycles.
    pub tried: HashMap<(String, u64), Outcome>,
}

impl Bench<'_> {
    pub fn measure(&mut self, plan: &Plan, cycles: u64) -> Result<Outcome> {
        let program = c::write(self.history, plan, self.stage, &Heading::default());
        let key = (program.source.clone(), cycles);
        if let Some(outcome) = self.tried.get(&key) {
            return Ok(outcome.clone());
        }
        if self.tried.len() >= MOST_TRIALS {
            return Ok(Outcome::Clean);
        }
        let number = self.tried.len() + 1;
        let folder = self.folder.join(format!("candidate-{number}"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(c::FILE), &program.source)?;
        fs::write(folder.join(makefile::FILE), makefile::write(self.stage, &program.families))?;
        let outcome = match self.run(&folder, cycles)? {
            Outcome::Failed { why, .. } => {
                Outcome::Failed { culprit: program.call_quoted_in(&why), why }
            }
            outcome => outcome,
        };
        let result = match &outcome {
            Outcome::Leaks(finding) => phrases::rate(&finding.key, finding.per_call),
            Outcome::Clean => "not that leak".to_owned(),
            Outcome::Failed { .. } => "does not run".to_owned(),
        };
        let calls = numbers::count(plan.cycle.len(), "call");
        let threads = if plan.on_new_threads { " on a new thread" } else { "" };
        output::tell(&format!("  candidate {number}, a cycle of {calls}{threads}: {result}\n"));
        self.tried.insert(key, outcome.clone());
        Ok(outcome)
    }

    /// Builds the folder's program and watches it.
    pub fn run(&self, folder: &Path, cycles: u64) -> Result<Outcome> {
        let failed = |why| Ok(Outcome::Failed { why, culprit: None });
        if let Ending::Failed(why) = build::make(folder)? {
            return failed(format!("it does not build: {why}"));
        }
        let run = Run::prepare(Some(folder.to_owned()))?;
        let mut command =
            run.command(&[folder.join(makefile::PROGRAM).into(), cycles.to_string().into()])?;
        let ending = logged::run(
            self.stage.prepare(&mut command),
            &folder.join("output.txt"),
            self.stage.patience,
        )?;
        let report = run.harvest(false).map(|harvest| harvest.report);
        if let Ending::Failed(why) = ending {
            return failed(why);
        }
        let found = report.as_ref().and_then(|report| leak::again(self.leak, report));
        Ok(found.map_or(Outcome::Clean, |finding| Outcome::Leaks(finding.clone().into())))
    }
}
