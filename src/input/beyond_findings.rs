//! Folds what the documents of many processes hold besides their reports.

use gputrack_report::{Account, Document, Outside, Pool, Region, Timing};
use gputrack_report::{FindingKey, Report};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MOST_OUTSIDE: usize = 24;

/// Processes are known by their places in the order of folding.
#[derive(Default)]
pub struct BeyondFindings {
    timings: BTreeMap<(FindingKey, usize), Timing>,
    regions: BTreeMap<(FindingKey, usize), Vec<Region>>,
    outside: Vec<Outside>,
    pools: Vec<Pool>,
    account: Option<Account>,
    last: Option<f64>,
}

impl BeyondFindings {
    /// `base` is the place of the document's first process.
    pub fn fold(&mut self, document: Document, base: usize) -> Report {
        let Document { report, timings, mut regions, outside, pools, account, last } = document;
        self.last = self.last.or(last);
        let place = |process: Option<usize>| base + process.unwrap_or(0);
        for finding in &report.findings {
            let key = (finding.key.clone(), place(finding.process));
            self.regions.extend(regions.remove(&finding.key).map(|list| (key.clone(), list)));
            self.timings.extend(timings.get(&finding.key).map(|&timing| (key, timing)));
        }
        let outside = outside.into_iter();
        self.outside
            .extend(outside.map(|entry| Outside { process: Some(place(entry.process)), ..entry }));
        self.outside.sort_by_key(|entry| (entry.verdict, Reverse(entry.bytes)));
        self.outside.truncate(MOST_OUTSIDE);
        self.pools.extend(
            pools.into_iter().map(|pool| Pool { process: Some(place(pool.process)), ..pool }),
        );
        let account =
            account.map(|account| Account { process: Some(place(account.process)), ..account });
        let rise =
            |account: &Account| account.host.rise.rose.saturating_add(account.device.rise.rose);
        self.account = self.account.take().into_iter().chain(account).max_by_key(rise);
        report
    }

    /// `moved_to` has each process's place in the report.
    pub fn join(self, report: Report, moved_to: &[usize]) -> Document {
        let Self { timings, regions, mut outside, mut pools, mut account, last } = self;
        let places = (outside.iter_mut().map(|entry| &mut entry.process))
            .chain(pools.iter_mut().map(|pool| &mut pool.process))
            .chain(account.iter_mut().map(|account| &mut account.process));
        places.flatten().for_each(|place| *place = moved_to[*place]);
        let (timings, regions) =
            (shown(timings, &report, moved_to), shown(regions, &report, moved_to));
        Document { report, timings, regions, outside, pools, account, last }
    }
}

/// For each finding, that of the process whose figures the report has.
fn shown<T>(
    all: BTreeMap<(FindingKey, usize), T>,
    report: &Report,
    moved_to: &[usize],
) -> BTreeMap<FindingKey, T> {
    let shown: BTreeMap<_, _> = report.findings.iter().map(|f| (&f.key, f.process)).collect();
    all.into_iter()
        .filter(|((key, place), _)| shown.get(key) == Some(&Some(moved_to[*place])))
        .map(|((key, _), value)| (key, value))
        .collect()
}
