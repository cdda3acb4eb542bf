//! Growth outside GPU calls as one finding, for the commands that work finding by finding.

use super::document::{Document, Outside};
use super::{Api, Report};
use super::{Finding, FindingKey, Kind, OUTSIDE, Stack, Verdict};

/// About so many bytes are behind each sample.
pub const SAMPLE_INTERVAL: u64 = 256 << 10;

impl Document {
    /// Its report, with that finding. Like a worker's, its rate is per GPU call.
    pub fn with_outside_as_finding(&self) -> Report {
        let mut report = self.report.clone();
        let calls = report.gpu_calls();
        let (api, library) = (OUTSIDE.to_owned(), OUTSIDE.to_owned());
        report.apis.push(Api {
            name: api.clone(),
            library: library.clone(),
            calls,
            symbols: Vec::new(),
        });
        let Some(first) = self.outside.first() else { return report };
        let alike = || self.outside.iter().filter(|entry| entry.verdict == first.verdict);
        let rate = |entry: &Outside| match entry.verdict {
            Verdict::Growing => entry.bytes as f64 / calls.max(1) as f64,
            _ => 0.0,
        };
        let stacks = self.outside.iter().flat_map(|entry| {
            let per_call = rate(entry) / entry.stacks.len() as f64;
            entry.stacks.iter().map(move |stack| Stack {
                per_call,
                partial: false,
                ..stack.clone()
            })
        });
        let per_call: f64 = alike().map(rate).sum();
        let samples_per_call = per_call / SAMPLE_INTERVAL as f64;
        report.findings.push(Finding {
            key: FindingKey { api, library, kind: Kind::Thread, ..FindingKey::default() },
            verdict: first.verdict,
            per_call,
            blocks_per_call: samples_per_call,
            noise: (samples_per_call / calls.max(1) as f64).sqrt() * SAMPLE_INTERVAL as f64,
            stacks: stacks.collect(),
            calls,
            evidence: Some("`gputrack report` says where it was allocated".to_owned()),
            process: first.process,
            ..Finding::default()
        });
        report
    }
}
