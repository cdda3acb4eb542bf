//! The CI gate behind `check` and `run --check`.

use crate::compare::{Change, Comparison, Row, Side, by_amount, compare};
use crate::exit_code::{GROWTH, TROUBLE};
use crate::input;
use crate::outcome::{Item, Outcome, Rule, Standing};
use anyhow::{Result, anyhow};
use gputrack_apis::base_name;
use gputrack_ledger::HEAP;
use gputrack_ledger::options::parse_switch;
use gputrack_report::text::live_sets::{self, Paragraph};
use gputrack_report::text::{Style, overview};
use gputrack_report::thresholds::LARGE_DOUBT;
use gputrack_report::{
    Finding, FindingKey, Kind, Reachability, Report, Resource, Verdict, Warning, numbers,
};
use std::env;
use std::path::PathBuf;

const MAX_BYTES_PER_CALL: &str = "GPUTRACK_MAX_BYTES_PER_CALL";
const ALLOW: &str = "GPUTRACK_ALLOW";
const BASELINE: &str = "GPUTRACK_BASELINE";
const MAX_PEAK: &str = "GPUTRACK_MAX_PEAK";
const STRICT: &str = "GPUTRACK_STRICT";

/// What `--allow` calls the growth between GPU calls.
const OUTSIDE: &str = "outside";

const ALLOWED: &str = "allowed";
const IN_BASELINE: &str = "in baseline";

#[derive(Debug, clap::Args)]
pub struct GateArgs {
    /// Let memory grow by up to this much per call [env: GPUTRACK_MAX_BYTES_PER_CALL]
    #[arg(long, value_name = "N", value_parser = threshold)]
    max_bytes_per_call: Option<f64>,
    /// Let this API grow, and what its handles pin; `outside` is growth between GPU calls [env: GPUTRACK_ALLOW]
    #[arg(long, value_name = "API", value_delimiter = ',')]
    allow: Vec<String>,
    /// Let grow what grows as fast in this report [env: GPUTRACK_BASELINE]
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// Also fail on doubts of 1 MiB or more, lost objects and unexplained growth [env: GPUTRACK_STRICT]
    #[arg(long)]
    strict: bool,
    /// Fail if more than this was in use at once on a device, such as 20GiB [env: GPUTRACK_MAX_PEAK]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_peak: Option<u64>,
}

impl GateArgs {
    pub fn is_given(&self) -> bool {
        self.max_bytes_per_call.is_some()
            || !self.allow.is_empty()
            || self.baseline.is_some()
            || self.strict
            || self.max_peak.is_some()
    }
}

fn threshold(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|bytes: &f64| bytes.is_finite() && *bytes >= 0.0);
    number.ok_or_else(|| format!("expected a number of bytes such as 1024, got {text:?}"))
}

fn size(text: &str) -> Result<u64, String> {
    parse_size::parse_size(text).map_err(|_| format!("expected a size such as 20GiB, got {text:?}"))
}

fn failures(report: &Report) -> impl Iterator<Item = Item<'_>> {
    live_sets::failures(report).into_iter().map(
        |(failure, Paragraph { headline, sentences, .. })| {
            let standing = if failure.fatal { Standing::Fails } else { Standing::Listed };
            let subject = if failure.is_kill() { "host" } else { &failure.api };
            let item = Item::plain(Rule::OutOfMemory, standing, subject.to_owned(), headline);
            Item { sentences, stack: Some(&failure.stack), ..item }
        },
    )
}

fn is_large_doubt(finding: &Finding) -> bool {
    finding.verdict == Verdict::Inconclusive && finding.total_bytes >= LARGE_DOUBT
}

/// The warning that the process grew, where no finding says where.
fn unexplained(report: &Report) -> Option<Warning> {
    overview::warnings(report).into_iter().find(|it| it.code == Warning::OUTSIDE_GROWTH)
}

/// Growing ones fail the check in any case.
fn has_lost_objects(finding: &Finding) -> bool {
    finding.verdict != Verdict::Growing
        && finding.key.resource != Resource::Host
        && finding.reachability == Some(Reachability::Lost)
}

pub struct Gate {
    max_bytes_per_call: Option<f64>,
    allowed: Vec<String>,
    baseline: Option<Report>,
    strict: bool,
    max_peak: Option<u64>,
}

impl Gate {
    /// Takes from the variables what the command line leaves out, and reads the baseline.
    pub fn new(mut args: GateArgs) -> Result<Self> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        if let (None, Some(text)) = (args.max_bytes_per_call, variable(MAX_BYTES_PER_CALL)) {
            let bytes = threshold(&text).map_err(|why| anyhow!("{MAX_BYTES_PER_CALL}: {why}"))?;
            args.max_bytes_per_call = Some(bytes);
        }
        if let (true, Some(list)) = (args.allow.is_empty(), variable(ALLOW)) {
            args.allow = list.split(',').map(str::to_owned).collect();
        }
        if let (None, Some(text)) = (args.max_peak, variable(MAX_PEAK)) {
            args.max_peak = Some(size(&text).map_err(|why| anyhow!("{MAX_PEAK}: {why}"))?);
        }
        let baseline = args.baseline.or_else(|| variable(BASELINE).map(PathBuf::from));
        let strict = parse_switch(&variable(STRICT).unwrap_or_default());
        Ok(Self {
            strict: args.strict || strict.map_err(|why| anyhow!("{STRICT}: {why}"))?,
            max_bytes_per_call: args.max_bytes_per_call,
            max_peak: args.max_peak,
            allowed: args.allow.iter().map(|api| base_name(api.trim()).to_owned()).collect(),
            baseline: baseline.map(|path| input::load(&path)).transpose()?,
        })
    }

    pub fn judge<'a>(&self, report: &'a Report) -> Outcome<'a> {
        let items =
            Vec::from_iter(failures(report).chain(self.peaks(report)).chain(self.items(report)));
        let failures = |rule| {
            items
                .iter()
                .filter(|item| (item.rule, item.standing) == (rule, Standing::Fails))
                .count()
        };
        let nouns = [
            (Rule::Growing, "growing finding"),
            (Rule::Inconclusive, "large inconclusive finding"),
            (Rule::Lost, "lost-object finding"),
            (Rule::Peak, "high peak"),
        ];
        let counts = nouns.into_iter().filter(|&(rule, _)| failures(rule) > 0);
        let mut reasons: Vec<_> =
            counts.map(|(rule, noun)| numbers::count(failures(rule), noun)).collect();
        if failures(Rule::Outside) > 0 {
            reasons.push("growth outside GPU calls".to_owned());
        }
        if failures(Rule::OutOfMemory) > 0 {
            reasons.insert(0, "out of memory".to_owned());
        }
        let gap = if report.gpu_calls() == 0 {
            Some("no GPU call was measured")
        } else if self.max_peak.is_some() && report.device_peaks().next().is_none() {
            Some("no peak of device memory was measured")
        } else {
            report.has_gap().then_some("part of the run was not measured")
        };
        let (code, style, answer) = if !reasons.is_empty() {
            (GROWTH, Style::Bad, format!("FAILED, {}", reasons.join(", ")))
        } else if let Some(gap) = gap {
            (TROUBLE, Style::Doubtful, format!("cannot pass: {gap}"))
        } else if overview::is_untested(report) {
            (0, Style::Doubtful, format!("not tested: {}", overview::UNTESTED))
        } else {
            (0, Style::Good, "passed".to_owned())
        };
        let is_known =
            |name: &str| name == OUTSIDE || report.apis.iter().any(|api| api.name == name);
        let unused = self.allowed.iter().filter(|name| !is_known(name));
        let notes = unused.map(|api| format!("{api} is allowed, but was never called")).collect();
        Outcome {
            report,
            code,
            style,
            answer,
            gap,
            items,
            notes,
            warnings: overview::warnings(report),
        }
    }

    fn peaks<'a>(&self, report: &'a Report) -> impl Iterator<Item = Item<'a>> {
        let limit = self.max_peak.unwrap_or(u64::MAX);
        report.device_peaks().filter(move |peak| peak.bytes > limit).map(move |peak| {
            let subject = format!("over {}", numbers::size(limit));
            let item = Item::plain(
                Rule::Peak,
                Standing::Fails,
                subject,
                live_sets::peak_line(report, peak),
            );
            Item { stack: peak.live.first().map(|live| &live.stack), ..item }
        })
    }

    fn items<'a>(&self, report: &'a Report) -> Vec<Item<'a>> {
        let comparison = self.baseline.as_ref().map(|baseline| compare(baseline, report));
        let item = |finding: &'a Finding, rule, fails: bool| {
            let excuse = || self.excuse(finding, rule, report, comparison.as_ref());
            let standing = match fails {
                true => excuse().map_or(Standing::Fails, Standing::Excused),
                false => Standing::Listed,
            };
            Item::of(report, finding, rule, standing)
        };
        let growing = report.growing().map(|finding| match finding.key.kind {
            Kind::Heap => item(finding, Rule::Outside, true),
            _ => item(finding, Rule::Growing, true),
        });
        let mut items: Vec<Item> = growing.collect();
        items.sort_by_key(|item| item.standing != Standing::Fails);
        let doubts = overview::with_verdict(report, Verdict::Inconclusive);
        items.extend(
            doubts.map(|it| item(it, Rule::Inconclusive, self.strict && is_large_doubt(it))),
        );
        if self.strict {
            let lost = report.findings.iter().filter(|it| has_lost_objects(it));
            items.extend(lost.map(|finding| item(finding, Rule::Lost, true)));
            let standing = match self.baseline.as_ref().and_then(unexplained) {
                _ if self.allowed.iter().any(|name| name == OUTSIDE) => Standing::Excused(ALLOWED),
                Some(_) => Standing::Excused(IN_BASELINE),
                None => Standing::Fails,
            };
            let item =
                |it: Warning| Item::plain(Rule::Outside, standing, HEAP.to_owned(), it.message);
            items.extend(unexplained(report).map(item));
        }
        items
    }

    /// Why a finding that breaks a rule does not fail the check, if it doesn't.
    fn excuse(
        &self,
        finding: &Finding,
        rule: Rule,
        report: &Report,
        comparison: Option<&Comparison>,
    ) -> Option<&'static str> {
        // Allowing the API that a pool takes its reserve from allows the pool's blocks.
        let is_its_reserve =
            |it: &&Finding| it.is_reserve() && it.caused_by.as_ref() == Some(&finding.key);
        let reserve = report.growing().find(is_its_reserve).map(|it| &it.key);
        let is_allowed = |key: &FindingKey| {
            let name = if key.kind == Kind::Heap { OUTSIDE } else { &key.api };
            self.allowed.iter().any(|allowed| allowed == name)
        };
        let is_small = self.max_bytes_per_call.is_some_and(|limit| finding.per_call <= limit);
        if finding.caused_by.iter().chain([&finding.key]).chain(reserve).any(is_allowed) {
            return Some(ALLOWED);
        } else if is_small && finding.verdict == Verdict::Growing && finding.key.resource.is_bytes()
        {
            return Some("within limit");
        }
        let own = comparison?.row_of(&finding.key)?;
        // A baseline in which the pool's blocks were not seen has only its reserve.
        let Row { old, new, change, .. } = match reserve.filter(|_| own.old.calls == 0) {
            Some(reserve) => comparison?.row_of(reserve)?,
            None => own,
        };
        let was = old.finding?;
        let is_known = match rule {
            Rule::Growing | Rule::Outside => old.growth().is_some() && *change != Change::Worse,
            Rule::Inconclusive => {
                old.growth().is_some() || (is_large_doubt(was) && !is_more(old, new))
            }
            Rule::Lost => old.growth().is_some() || (has_lost_objects(was) && !is_more(old, new)),
            Rule::OutOfMemory | Rule::Peak => false,
        };
        is_known.then_some(IN_BASELINE)
    }
}

fn is_more(old: &Side, new: &Side) -> bool {
    by_amount(old.kept as f64, new.kept as f64, 0.0) == Change::Worse
}
