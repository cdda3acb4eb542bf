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
use gputrack_report::text::phrases;
use gputrack_report::{Finding, numbers};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// After this many, the search ends with what it has.
const MOST_TRIALS: usize = 400;
/// Taking a call out may leave a wait that never ends. So once a candidate has leaked, another may
/// take only this many times as long, and a little more.
const SLOWER: u32 = 4;
const GRACE: Duration = Duration::from_secs(15);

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
    /// How long a cycle took, at most, in a candidate that leaked.
    pub slowest_leak: Option<Duration>,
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
        let (started, patience) = (Instant::now(), self.stage.patience);
        let patience = self
            .slowest_leak
            .map_or(patience, |cycle| patience.min(cycle * cycles as u32 * SLOWER + GRACE));
        let outcome = match self.run(&folder, cycles, patience)? {
            Outcome::Failed { why, .. } => {
                Outcome::Failed { culprit: program.call_quoted_in(&why), why }
            }
            outcome => outcome,
        };
        if let Outcome::Leaks(_) = outcome {
            self.slowest_leak = self.slowest_leak.max(Some(started.elapsed() / cycles as u32));
        }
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
    pub fn run(&self, folder: &Path, cycles: u64, patience: Duration) -> Result<Outcome> {
        let failed = |why| Ok(Outcome::Failed { why, culprit: None });
        if let Ending::Failed(why) = build::make(folder)? {
            return failed(format!("it does not build: {why}"));
        }
        let run = Run::prepare(Some(folder.to_owned()))?;
        let mut command =
            run.command(&[folder.join(makefile::PROGRAM).into(), cycles.to_string().into()])?;
        let log = folder.join("output.txt");
        let ending = logged::run(self.stage.prepare(&mut command), &log, patience)?;
        let report = run.harvest().map(|harvest| harvest.report);
        if let Ending::Failed(why) = ending {
            // A library may print more as the program exits.
            let printed = logged::read(&log);
            let check = printed.lines().find(|line| line.starts_with(c::FILE));
            return failed(check.map_or(why, str::to_owned));
        }
        let found = report.as_ref().and_then(|report| leak::again(self.leak, report));
        Ok(found.map_or(Outcome::Clean, |finding| Outcome::Leaks(finding.clone().into())))
    }
}
