//! Folds the reports of many processes into one, holding only one of them at a time.

use super::Unreadable;
use crate::output;
use gputrack_report::text::{overview, phrases};
use gputrack_report::{
    Api, Breakdown, Finding, FindingKey, Library, LiveSet, OutOfMemory, Platform, Pool, Process,
    Rank, Report, SCHEMA, Warning, numbers,
};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// The processes of one folder loaded different versions of a library.
pub const VERSIONS_DIFFER: &str = "versions-differ";

const WHOLE_PEAKS: usize = 8;

/// Maps hold indices into `processes`.
#[derive(Default)]
pub struct Merger {
    /// The first report, as it came, until a second one follows.
    first: Option<Report>,
    last: Option<f64>,
    damaged: Vec<Warning>,
    processes: Vec<Process>,
    platform: Platform,
    libraries: BTreeSet<Library>,
    /// For each family, the processes that loaded each set of versions.
    versions: BTreeMap<String, BTreeMap<String, Vec<usize>>>,
    apis: BTreeMap<(String, String), Api>,
    /// A stored report can have several findings of the heap, so each key comes with its number.
    findings: BTreeMap<(FindingKey, usize), Finding>,
    pools: Vec<Pool>,
    ranks: Vec<Rank>,
    /// The highest, largest first, and the others without their contents.
    peaks: Vec<LiveSet>,
    bare_peaks: Vec<LiveSet>,
    out_of_memory: Vec<OutOfMemory>,
    /// That of the process whose memory rose most.
    breakdown: Option<Breakdown>,
    /// For each code, the processes that gave each message.
    warnings: BTreeMap<String, BTreeMap<String, Vec<usize>>>,
}

impl Merger {
    pub fn processes(&self) -> &[Process] {
        self.first.as_ref().map_or(&self.processes, |first| &first.processes)
    }

    pub fn add(&mut self, report: Report) {
        if self.processes().is_empty() {
            self.first = Some(report);
        } else {
            self.first.take().into_iter().chain([report]).for_each(|report| self.fold(report));
        }
    }

    /// Names the file now, and leaves a gap in the result.
    pub fn add_damaged(&mut self, error: &Unreadable) {
        output::note(&error.to_string());
        self.damaged.push(Warning::new(Warning::INCOMPLETE, format!("left out {error}")));
    }

    /// None where nothing was added.
    pub fn finish(mut self) -> Option<Report> {
        let damaged = std::mem::take(&mut self.damaged);
        let mut report = match self.first.take() {
            Some(only) => only,
            None if self.processes.is_empty() => return None,
            None => self.into_report(),
        };
        report.warnings.extend(damaged);
        Some(report)
    }

    fn fold(&mut self, report: Report) {
        let base = self.processes.len();
        self.ranks.extend(
            report.ranks().iter().map(|it| Rank { process: base + it.process, ..it.clone() }),
        );
        self.last = self.last.or(report.last);
        self.processes.extend(report.processes);
        let added = base..self.processes.len();
        self.fold_platform(report.platform);
        for (family, versions) in crate::compare::versions(&report.libraries) {
            let loaders = self.versions.entry(family.to_owned()).or_default();
            loaders.entry(versions).or_default().extend(added.clone());
        }
        self.libraries.extend(report.libraries);
        for api in report.apis {
            let sum = self.apis.entry((api.name.clone(), api.library.clone()));
            let sum = sum.or_insert_with(|| Api { calls: 0, ..api.clone() });
            sum.calls = sum.calls.saturating_add(api.calls);
            unite(&mut sum.symbols, api.symbols);
        }
        let mut numbers = BTreeMap::new();
        for finding in report.findings {
            let number = numbers.entry(finding.key.clone()).and_modify(|it| *it += 1).or_insert(0);
            self.fold_finding(finding, *number, base);
        }
        let place = |process: Option<usize>| Some(base + process.unwrap_or(0));
        let pools = report.pools.into_iter();
        self.pools.extend(pools.map(|pool| Pool { process: place(pool.process), ..pool }));
        let placed = |memory: LiveSet| LiveSet { process: place(memory.process), ..memory };
        self.peaks.extend(report.peaks.into_iter().map(placed));
        // Thousands of ranks have like peaks, so only the highest keep their contents.
        self.peaks.sort_by_key(|peak| std::cmp::Reverse(peak.bytes));
        let lower = self.peaks.drain(WHOLE_PEAKS.min(self.peaks.len())..);
        self.bare_peaks.extend(lower.map(|peak| LiveSet { live: Vec::new(), ..peak }));
        let failures = report.out_of_memory.into_iter();
        self.out_of_memory
            .extend(failures.map(|it| OutOfMemory { memory: placed(it.memory), ..it }));
        let breakdown = report.breakdown.map(|it| Breakdown { process: place(it.process), ..it });
        let rise = |it: &Breakdown| it.host.parts.rose.saturating_add(it.device.parts.rose);
        self.breakdown = self.breakdown.take().into_iter().chain(breakdown).max_by_key(rise);
        for Warning { code, message } in report.warnings {
            self.warnings
                .entry(code)
                .or_default()
                .entry(message)
                .or_default()
                .extend(added.clone());
        }
    }

    fn fold_platform(&mut self, platform: Platform) {
        if self.platform == Platform::default() {
            self.platform = platform;
        } else {
            unite(&mut self.platform.gpus, platform.gpus);
            unite(&mut self.platform.opencl_icds, platform.opencl_icds);
        }
    }

    fn fold_finding(&mut self, mut finding: Finding, number: usize, base: usize) {
        let own = finding.process.unwrap_or(0);
        if finding.seen_in.is_empty() {
            finding.seen_in.push(own);
        }
        finding.process = Some(base + own);
        finding.seen_in.iter_mut().for_each(|index| *index += base);
        match self.findings.entry((finding.key.clone(), number)) {
            Entry::Vacant(place) => drop(place.insert(finding)),
            Entry::Occupied(mut place) => {
                let worst = place.get_mut();
                if finding.worst_first(worst).is_lt() {
                    std::mem::swap(worst, &mut finding);
                }
                if finding.verdict == worst.verdict {
                    // Appending the shorter list keeps the whole merge linear.
                    if finding.seen_in.len() > worst.seen_in.len() {
                        std::mem::swap(&mut worst.seen_in, &mut finding.seen_in);
                    }
                    worst.seen_in.append(&mut finding.seen_in);
                }
            }
        }
    }

    fn into_report(mut self) -> Report {
        let mut warnings = self.shared_warnings();
        warnings.extend(self.version_warnings());

        let mut order: Vec<(usize, Process)> = self.processes.drain(..).enumerate().collect();
        order.sort_by_key(|(_, process)| (process.rank.is_none(), process.rank, process.pid));
        let mut moved_to = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, (old, _))| moved_to[*old] = new);
        let mut findings: Vec<Finding> = self.findings.into_values().collect();
        for finding in &mut findings {
            finding
                .process
                .iter_mut()
                .chain(&mut finding.seen_in)
                .for_each(|at| *at = moved_to[*at]);
            finding.seen_in.sort_unstable();
        }
        self.ranks.iter_mut().for_each(|rank| rank.process = moved_to[rank.process]);
        self.ranks.sort_by_key(|rank| rank.process);
        self.peaks.append(&mut self.bare_peaks);
        let others = self.pools.iter_mut().map(|pool| &mut pool.process);
        let others = others.chain(self.breakdown.iter_mut().map(|it| &mut it.process));
        let failures = self.out_of_memory.iter_mut().map(|it| &mut it.memory);
        let others = others.chain(self.peaks.iter_mut().chain(failures).map(|it| &mut it.process));
        others.flatten().for_each(|at| *at = moved_to[*at]);
        let mut apis: Vec<Api> = self.apis.into_values().collect();
        apis.sort_by_key(|api| std::cmp::Reverse(api.calls));
        let mut report = Report {
            schema: SCHEMA,
            gputrack: env!("CARGO_PKG_VERSION").to_owned(),
            processes: order.into_iter().map(|(_, process)| process).collect(),
            platform: self.platform,
            libraries: self.libraries.into_iter().collect(),
            apis,
            findings,
            warnings,
            last: self.last,
            pools: self.pools,
            peaks: self.peaks,
            out_of_memory: Vec::new(),
            ranks: self.ranks,
            breakdown: self.breakdown,
            held_at_attach: Vec::new(),
        };
        let date = |failure: &OutOfMemory| report.date_of(failure).unwrap_or(failure.memory.at);
        self.out_of_memory.sort_by(|one, other| date(one).total_cmp(&date(other)));
        report.out_of_memory = self.out_of_memory;
        report.derive();
        report
    }

    fn names(&self, indices: &[usize]) -> String {
        phrases::names(indices.iter().map(|&index| &self.processes[index]))
    }

    /// Each message once, with who gave it. Messages that hold figures differ in every process.
    fn shared_warnings(&self) -> Vec<Warning> {
        const MESSAGES_PER_CODE: usize = 5;
        let mut warnings = Vec::new();
        for (code, messages) in &self.warnings {
            for (message, givers) in messages.iter().take(MESSAGES_PER_CODE) {
                let all = givers.len() >= self.processes.len();
                let who = if all { "all processes".to_owned() } else { self.names(givers) };
                warnings.push(Warning::new(code, format!("{message} ({who})")));
            }
            if messages.len() > MESSAGES_PER_CODE {
                let more = numbers::count(messages.len() - MESSAGES_PER_CODE, "more warning");
                warnings.push(Warning::new(code, format!("{more} in the processes' own reports")));
            }
        }
        warnings
    }

    /// Puts the rarest version first: that is the odd rank.
    fn version_warnings(&self) -> impl Iterator<Item = Warning> {
        self.versions.iter().filter(|(_, sets)| sets.len() > 1).map(|(family, sets)| {
            let mut sets: Vec<_> = sets.iter().collect();
            sets.sort_by_key(|(_, loaders)| loaders.len());
            let parts =
                sets.iter().take(4).map(|(set, who)| format!("{set} in {}", self.names(who)));
            let parts = parts.collect::<Vec<_>>().join("; ");
            Warning::new(VERSIONS_DIFFER, format!("{} is {parts}", overview::title(family)))
        })
    }
}

fn unite(list: &mut Vec<String>, more: Vec<String>) {
    let known: BTreeSet<&String> = list.iter().collect();
    let new: Vec<String> = more.into_iter().filter(|item| !known.contains(item)).collect();
    list.extend(new);
}
