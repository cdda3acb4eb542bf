//! All that a JSON report holds. [`Report`] is the part that other programs are offered, and can
//! gain no field.

use super::account::Account;
use super::pools::Pool;
use super::region::Region;
use super::{Api, Library, Platform, Report, Warning};
use super::{Finding, FindingKey, Resource, Stack, Verdict};
use gputrack_ledger::Process;
use serde::{Deserialize, Serialize, Serializer};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub report: Report,
    /// Those of the findings, where the ledger has a timeline.
    pub timings: BTreeMap<FindingKey, Timing>,
    /// Those that each finding grew in, largest share first.
    pub regions: BTreeMap<FindingKey, Vec<Region>>,
    /// Growing before inconclusive, and then largest first.
    pub outside: Vec<Outside>,
    pub pools: Vec<Pool>,
    pub account: Option<Account>,
    /// How many of the run's last seconds it is of, if not the whole.
    pub last: Option<f64>,
}

/// Growth by the wall clock. Times are seconds since the program started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timing {
    pub since: Option<f64>,
    /// In bytes or as a count, from `since` to `last_rose`; 0 unless growing.
    pub per_hour: f64,
    pub last_rose: Option<f64>,
    pub still_rising: bool,
}

/// Growth of the heap, or of large mappings, between GPU calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outside {
    pub verdict: Verdict,
    pub resource: Resource,
    pub bytes: u64,
    /// Whether `bytes` comes from samples, as the heap's always does.
    pub estimated: bool,
    #[serde(flatten)]
    pub timing: Timing,
    pub remedy: Option<String>,
    pub process: Option<usize>,
    pub regions: Vec<Region>,
    pub stacks: Vec<Stack>,
}

impl Outside {
    /// How the warning begins that repeats these.
    pub const WARNING: &str = "the process grew between GPU calls";
}

impl From<Report> for Document {
    fn from(report: Report) -> Self {
        let (timings, regions, outside, pools) = Default::default();
        Self { report, timings, regions, outside, pools, account: None, last: None }
    }
}

impl std::ops::Deref for Document {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.report
    }
}

impl Document {
    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Timed {
            #[serde(flatten)]
            key: FindingKey,
            #[serde(flatten)]
            timing: Timing,
            #[serde(default)]
            regions: Vec<Region>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Rest {
            findings: Vec<Timed>,
            outside: Vec<Outside>,
            pools: Vec<Pool>,
            account: Option<Account>,
            last: Option<f64>,
        }
        let report = serde_json::from_str(text)?;
        let Rest { findings, outside, pools, account, last } = serde_json::from_str(text)?;
        let named = findings.iter().filter(|found| !found.regions.is_empty());
        let regions = named.map(|found| (found.key.clone(), found.regions.clone())).collect();
        let timed = findings.into_iter().filter(|found| found.timing.last_rose.is_some());
        let timings = timed.map(|found| (found.key, found.timing)).collect();
        Ok(Self { report, timings, regions, outside, pools, account, last })
    }

    pub fn regions_of(&self, finding: &Finding) -> &[Region] {
        self.regions.get(&finding.key).map_or(&[], Vec::as_slice)
    }

    pub fn growing_outside(&self) -> impl Iterator<Item = &Outside> {
        self.outside.iter().filter(|outside| outside.verdict == Verdict::Growing)
    }

    /// In how many seconds the memory that a resource takes will be full, if it is still rising.
    pub fn full_in(
        &self,
        resource: Resource,
        process: Option<usize>,
        timing: &Timing,
    ) -> Option<f64> {
        let account = self.account.as_ref().filter(|account| account.process == process)?;
        let room = match resource {
            Resource::Host | Resource::Pinned => account.host.room,
            Resource::Device => account.device.room,
            _ => None,
        }?;
        let is_rising = timing.still_rising && timing.per_hour > 0.0;
        is_rising.then(|| (room as f64 / timing.per_hour * 3600.0).round())
    }
}

#[derive(Serialize)]
struct Written<'a> {
    schema: u32,
    gputrack: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    last: Option<f64>,
    processes: &'a [Process],
    platform: &'a Platform,
    libraries: &'a [Library],
    apis: &'a [Api],
    account: Option<&'a Account>,
    findings: Vec<WrittenFinding<'a>>,
    outside: Vec<WrittenOutside<'a>>,
    pools: &'a [Pool],
    warnings: &'a [Warning],
}

/// With what follows from it.
#[derive(Serialize)]
struct WrittenFinding<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    total_bytes: u64,
    remedy: Option<String>,
    #[serde(flatten)]
    timing: Timing,
    full_in: Option<f64>,
    regions: &'a [Region],
}

#[derive(Serialize)]
struct WrittenOutside<'a> {
    #[serde(flatten)]
    outside: &'a Outside,
    full_in: Option<f64>,
}

impl<'a> Written<'a> {
    fn of(report: &'a Report) -> Self {
        let Report { schema, gputrack, processes, platform, libraries, apis, findings, warnings } =
            report;
        let written = |finding| WrittenFinding {
            finding,
            total_bytes: finding.total_bytes(findings),
            remedy: finding.remedy(),
            timing: Timing::default(),
            full_in: None,
            regions: &[],
        };
        Self {
            schema: *schema,
            gputrack,
            last: None,
            processes,
            platform,
            libraries,
            apis,
            account: None,
            findings: findings.iter().map(written).collect(),
            outside: Vec::new(),
            pools: &[],
            warnings,
        }
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Written::of(self).serialize(serializer)
    }
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut written = Written::of(&self.report);
        for WrittenFinding { finding, timing, full_in, regions, .. } in &mut written.findings {
            *regions = self.regions_of(finding);
            *timing = self.timings.get(&finding.key).copied().unwrap_or_default();
            *full_in = self.full_in(finding.key.resource, finding.process, timing);
        }
        let outside = self.outside.iter().map(|outside| WrittenOutside {
            outside,
            full_in: self.full_in(Resource::Host, outside.process, &outside.timing),
        });
        let (account, pools, last) = (self.account.as_ref(), &self.pools[..], self.last);
        Written { account, outside: outside.collect(), pools, last, ..written }
            .serialize(serializer)
    }
}
