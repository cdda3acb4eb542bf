//! Folds what the documents of many processes hold besides their reports.

use gputrack_core::internal::{Account, Document, Outside, Pool, Timing};
use gputrack_core::report::{FindingKey, Report};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MOST_OUTSIDE: usize = 24;

/// Processes are known by their places in the order of folding.
#[derive(Default)]
pub struct BeyondFindings {
    timings: BTreeMap<(FindingKey, usize), Timing>,
    outside: Vec<Outside>,
    pools: Vec<Pool>,
    account: Option<Account>,
}

impl BeyondFindings {
    /// `base` is the place of the document's first process.
    pub fn fold(&mut self, document: Document, base: usize) -> Report {
        let Document { report, timings, outside, pools, account } = document;
        let place = |process: Option<usize>| base + process.unwrap_or(0);
        for finding in &report.findings {
            let key = (finding.key.clone(), place(finding.process));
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
        let Self { timings, mut outside, mut pools, mut account } = self;
        let places = (outside.iter_mut().map(|entry| &mut entry.process))
            .chain(pools.iter_mut().map(|pool| &mut pool.process))
            .chain(account.iter_mut().map(|account| &mut account.process));
        places.flatten().for_each(|place| *place = moved_to[*place]);
        let shown: BTreeMap<_, _> = report.findings.iter().map(|f| (&f.key, f.process)).collect();
        let timings = timings
            .into_iter()
            .filter(|((key, place), _)| shown.get(key) == Some(&Some(moved_to[*place])))
            .map(|((key, _), timing)| (key, timing))
            .collect();
        Document { report, timings, outside, pools, account }
    }
}
