//! A folder's processes in Prometheus's text format.
//!
//! A label holds a name from gputrack's tables, a number, or a place in the program's code. Arguments,
//! holders and regions can have users' data in them, and never become labels.

use crate::monitor::{Overview, Watched};
use gputrack_ledger::files;
use gputrack_report::callers::caller;
use gputrack_report::text::{frames, printable};
use gputrack_report::{Finding, FindingKey, Resource, Verdict};
use prometheus::{GaugeVec, IntCounterVec, IntGauge, Opts, Registry, Result, TextEncoder};
use std::collections::HashSet;

pub const CONTENT_TYPE: &str = prometheus::TEXT_FORMAT;

/// Of each process, so many findings have series, each for so many lines. The rest are added up.
const MOST_FINDINGS: usize = 16;
const MOST_LINES: usize = 4;
const OTHER: &str = "other";
const LONGEST_LABEL: usize = 100;

/// Every series of a process starts with these.
const PROCESS: [&str; 4] = ["program", "host", "pid", "rank"];
const GROWTH: [&str; 7] = ["api", "library", "kind", "owner", "location", "device", "gpu_uuid"];

/// What is said of a process that has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OfEnded {
    LastFigures,
    /// It holds no memory now, and must not add to the sums on a dashboard.
    OnlyFailures,
}

struct Families {
    running: GaugeVec,
    measured: GaugeVec,
    standby: GaugeVec,
    memory: GaugeVec,
    peak: GaugeVec,
    pool_used: GaugeVec,
    pool_reserved: GaugeVec,
    byte_rate: GaugeVec,
    grown_bytes: GaugeVec,
    object_rate: GaugeVec,
    grown_objects: GaugeVec,
    full_in: GaugeVec,
    failures: IntCounterVec,
}

pub fn render(overview: &Overview, of_ended: OfEnded) -> Result<String> {
    let registry = Registry::new_custom(Some("gputrack".to_owned()), None)?;
    let unreadable =
        IntGauge::new("unreadable_files", "Reports and ledgers that could not be read.")?;
    unreadable.set(overview.unreadable.len() as i64);
    registry.register(Box::new(unreadable))?;
    let families = Families::register(&registry)?;
    let mut seen = HashSet::new();
    for watched in &overview.processes {
        let series = Series { families: &families, watched, process: process_labels(watched) };
        // A copy of a report under another name is the same process.
        if seen.insert(series.process.clone()) {
            series.add_state();
            if watched.is_running() || of_ended == OfEnded::LastFigures {
                series.add_memory();
                series.add_growth();
            }
        }
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}

impl Families {
    fn register(registry: &Registry) -> Result<Self> {
        let gauge = |name: &str, labels: &[&str], help: &str| {
            let family = GaugeVec::new(Opts::new(name, help), &[&PROCESS, labels].concat())?;
            registry.register(Box::new(family.clone())).map(|()| family)
        };
        let failures = IntCounterVec::new(
            Opts::new("oom_total", "Allocations that failed for lack of memory."),
            &[&PROCESS[..], &["kind", "device", "gpu_uuid"]].concat(),
        )?;
        registry.register(Box::new(failures.clone()))?;
        let pool = ["pool", "kind", "device", "gpu_uuid"];
        Ok(Self {
            running: gauge("process_running", &[], "1 until the process ends.")?,
            measured: gauge(
                "process_measured",
                &[],
                "0 if a part of the process is not measured.",
            )?,
            standby: gauge("process_standby", &[], "1 while the process keeps only its totals.")?,
            memory: gauge(
                "memory_bytes",
                &["kind", "part", "gpu_uuid"],
                "How far memory has risen since the first GPU call, by where it went.",
            )?,
            peak: gauge(
                "peak_bytes",
                &["device", "gpu_uuid"],
                "The most that was in use at once on a device.",
            )?,
            pool_used: gauge("pool_used_bytes", &pool, "What a framework's pool has handed out.")?,
            pool_reserved: gauge(
                "pool_reserved_bytes",
                &pool,
                "What a framework's pool has taken.",
            )?,
            byte_rate: gauge(
                "growth_bytes_per_second",
                &GROWTH,
                "How fast leaked memory grows now.",
            )?,
            grown_bytes: gauge("grown_bytes", &GROWTH, "What that growth adds up to.")?,
            object_rate: gauge(
                "growth_objects_per_second",
                &GROWTH,
                "How fast leaked handles, descriptors or threads grow now.",
            )?,
            grown_objects: gauge("grown_objects", &GROWTH, "What that growth adds up to.")?,
            full_in: gauge(
                "full_in_seconds",
                &["kind"],
                "The time until the present growth fills memory.",
            )?,
            failures,
        })
    }
}

fn process_labels(watched: &Watched) -> [String; PROCESS.len()] {
    let process = watched.process();
    // A restarted container's process has the same ID again, and its file has a number after that.
    let stem = watched.stem.to_string_lossy();
    let repeat = files::number_of(&stem, &process.host, process.pid);
    let pid = repeat.map_or(process.pid.to_string(), |number| format!("{}.{number}", process.pid));
    [watched.program().to_owned(), process.host.clone(), pid, number(process.rank)]
}

fn number(number: Option<u32>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

/// Adds the series of one process.
struct Series<'a> {
    families: &'a Families,
    watched: &'a Watched,
    process: [String; PROCESS.len()],
}

impl Series<'_> {
    fn labels(&self, own: &[&str]) -> Vec<String> {
        let all = self.process.iter().map(String::as_str).chain(own.iter().copied());
        all.map(|value| printable(value).chars().take(LONGEST_LABEL).collect()).collect()
    }

    fn add(&self, family: &GaugeVec, labels: &[&str], value: f64) {
        family.with_label_values(&self.labels(labels)).add(value);
    }

    fn uuid(&self, device: Option<u32>) -> &str {
        self.watched.cards.uuid(device).unwrap_or_default()
    }

    fn add_state(&self) {
        let (Self { families, watched, .. }, report) = (self, &self.watched.report);
        self.add(&families.running, &[], u8::from(watched.is_running()).into());
        self.add(&families.measured, &[], u8::from(!report.has_gap()).into());
        self.add(&families.standby, &[], u8::from(watched.is_standing_by()).into());
        // A counter that starts at 0 shows its first increase.
        let failures = report.out_of_memory.iter().map(|it| (&it.memory, it.count));
        let all = report.device_peaks().map(|peak| (peak, 0)).chain(failures);
        let mut all = Vec::from_iter(all.map(|(it, count)| (it.resource, it.device, count)));
        all.extend(all.is_empty().then_some((Resource::Device, None, 0)));
        for (resource, device, count) in all {
            let labels = self.labels(&[&resource.to_string(), &number(device), self.uuid(device)]);
            families.failures.with_label_values(&labels).inc_by(count);
        }
    }

    fn add_memory(&self) {
        let Self { families, watched, .. } = self;
        for (kind, parts) in
            ["host", "device"].into_iter().zip(watched.memory().into_iter().flatten())
        {
            for (part, bytes) in parts.named() {
                self.add(&families.memory, &[kind, part, self.uuid(None)], bytes as f64);
            }
        }
        for peak in watched.report.device_peaks() {
            self.add(
                &families.peak,
                &[&number(peak.device), self.uuid(peak.device)],
                peak.bytes as f64,
            );
        }
        for (pool, usage) in watched.pools() {
            let labels = [
                &pool.name,
                &pool.resource.to_string(),
                &number(pool.device),
                self.uuid(pool.device),
            ];
            self.add(&families.pool_reserved, &labels, usage.reserved as f64);
            usage.in_use.inspect(|&bytes| self.add(&families.pool_used, &labels, bytes as f64));
        }
        for (resource, seconds) in watched.full_in() {
            self.add(&families.full_in, &[&resource.to_string()], seconds);
        }
    }

    fn add_growth(&self) {
        let Self { families, watched, .. } = self;
        for (place, finding) in watched.growing().enumerate() {
            let FindingKey { api, library, resource, handle_type, device, .. } = &finding.key;
            let kind = handle_type.clone().unwrap_or_else(|| resource.to_string());
            let (owner, index) = (finding.owner.to_string(), number(*device));
            let (rate, sum) = match resource.is_bytes() {
                true => (&families.byte_rate, &families.grown_bytes),
                false => (&families.object_rate, &families.grown_objects),
            };
            for (location, share) in lines(finding) {
                let labels = match place {
                    ..MOST_FINDINGS => {
                        [api, library, &kind, &owner, &location, &index, self.uuid(*device)]
                    }
                    _ => [OTHER, "", &resource.to_string(), "", "", "", ""],
                };
                self.add(rate, &labels, share * finding.timing.present_per_hour() / 3600.0);
                self.add(sum, &labels, (share * finding.total() as f64).round());
            }
        }
    }
}

/// The places that a finding grows at, each with its share. What is left has no place.
fn lines(finding: &Finding) -> Vec<(String, f64)> {
    /// Less than this is left only by rounding.
    const LEAST_SHARE: f64 = 1e-6;
    let stacks =
        finding.stacks.iter().filter(|it| it.verdict == Verdict::Growing && it.per_call > 0.0);
    let all = finding.per_call.max(stacks.clone().map(|stack| stack.per_call).sum());
    let line = |stack| caller(stack).map(frames::place).unwrap_or_default();
    let mut lines = Vec::from_iter(stacks.take(MOST_LINES).map(|it| (line(it), it.per_call / all)));
    let rest = 1.0 - lines.iter().map(|line| line.1).sum::<f64>();
    lines.extend((rest > LEAST_SHARE).then(|| (String::new(), rest)));
    lines
}
