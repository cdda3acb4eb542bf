//! One process, and its figures as they stand.

use crate::driver::live::Cards;
use gputrack_report::{Ended, Finding, Parts, Pool, Process, Report, Resource, Usage};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub struct Watched {
    /// It tells the process from all others, and stays when it ends.
    pub stem: PathBuf,
    /// What was read: its ledger or its report.
    pub file: PathBuf,
    pub report: Report,
    pub cards: Cards,
}

impl Watched {
    pub fn process(&self) -> &Process {
        &self.report.processes[0]
    }

    pub fn is_running(&self) -> bool {
        self.process().ended == Ended::Running
    }

    /// Whether it keeps only its totals at the moment.
    pub fn is_standing_by(&self) -> bool {
        self.is_running() && self.process().standby.as_ref().is_some_and(|it| it.is_standing_by)
    }

    pub(super) fn order(&self) -> impl Ord {
        let Process { rank, host, pid, .. } = self.process();
        (!self.is_running(), rank.is_none(), rank, host, pid, &self.stem)
    }

    /// The name of its file. A program that sets its title puts its arguments into the first word.
    pub fn program(&self) -> &str {
        let word = self.process().program().split_whitespace().next().unwrap_or_default();
        gputrack_report::names::file_name(word)
    }

    /// The host's rise and the device's. A report's own figures are those at the height of the work.
    pub fn memory(&self) -> Option<[Parts; 2]> {
        let breakdown = self.report.breakdown.as_ref()?;
        let latest = breakdown.timeline.last().filter(|_| self.is_running());
        Some(
            latest
                .map_or([breakdown.host.parts, breakdown.device.parts], |it| [it.host, it.device]),
        )
    }

    pub fn pools(&self) -> impl Iterator<Item = (&Pool, Usage)> {
        self.report.pools.iter().map(|pool| {
            (
                pool,
                pool.timeline.last().filter(|_| self.is_running()).copied().unwrap_or(pool.usage),
            )
        })
    }

    /// Without what pools reserve for blocks that are growth themselves.
    pub fn growing(&self) -> impl Iterator<Item = &Finding> {
        self.report.growing().filter(|finding| !finding.is_reserve())
    }

    /// In how many seconds all of its growth together fills the host's memory, and a device's.
    pub fn full_in(&self) -> BTreeMap<Resource, f64> {
        let mut shares = BTreeMap::<_, f64>::new();
        for finding in self.growing().filter(|_| self.is_running()) {
            let memory = match finding.key.resource {
                Resource::Device => (Resource::Device, finding.key.device),
                _ => (Resource::Host, None),
            };
            finding.full_in.inspect(|seconds| *shares.entry(memory).or_default() += 1.0 / seconds);
        }
        let mut soonest = BTreeMap::new();
        for ((resource, _), share) in shares {
            let seconds = soonest.entry(resource).or_insert(f64::INFINITY);
            *seconds = (1.0 / share).round().min(*seconds);
        }
        soonest
    }
}
