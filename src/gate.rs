//! The CI gate behind `check` and `run --check`.

use crate::compare::compare;
use crate::exit_code::{GROWTH, TROUBLE};
use crate::input;
use crate::ruling::{Item, Rule, Ruling, Standing};
use anyhow::{Result, anyhow};
use gputrack_apis::base_name;
use gputrack_ledger::TENSORS;
use gputrack_ledger::options::parse_switch;
use gputrack_report::text::{Style, numbers, overview};
use gputrack_report::{Document, text};
use gputrack_report::{Finding, FindingKey, Reachability, Report, Resource, Verdict, Warning};
use std::env;
use std::path::PathBuf;

const MAX_BYTES_PER_CALL: &str = "GPUTRACK_MAX_BYTES_PER_CALL";
const ALLOW: &str = "GPUTRACK_ALLOW";
const BASELINE: &str = "GPUTRACK_BASELINE";
const STRICT: &str = "GPUTRACK_STRICT";

/// Frameworks leave many smaller doubts, from their start-up.
const SMALLEST_STRICT_DOUBT: u64 = 1 << 20;

#[derive(Debug, clap::Args)]
pub struct GateArgs {
    /// Let memory grow by up to this much per call [env: GPUTRACK_MAX_BYTES_PER_CALL]
    #[arg(long, value_name = "N", value_parser = threshold)]
    max_bytes_per_call: Option<f64>,
    /// Let this API grow, and what its handles pin; may be repeated [env: GPUTRACK_ALLOW]
    #[arg(long, value_name = "API", value_delimiter = ',')]
    allow: Vec<String>,
    /// Let grow what grows as fast in this report [env: GPUTRACK_BASELINE]
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// Also fail on doubts of 1 MiB or more, lost objects and outside growth [env: GPUTRACK_STRICT]
    #[arg(long)]
    strict: bool,
}

impl GateArgs {
    pub fn is_given(&self) -> bool {
        self.max_bytes_per_call.is_some()
            || !self.allow.is_empty()
            || self.baseline.is_some()
            || self.strict
    }
}

fn threshold(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|bytes: &f64| bytes.is_finite() && *bytes >= 0.0);
    number.ok_or_else(|| format!("expected a number of bytes such as 1024, got {text:?}"))
}

fn is_large_doubt(finding: &Finding, report: &Report) -> bool {
    finding.verdict == Verdict::Inconclusive
        && finding.total_bytes(&report.findings) >= SMALLEST_STRICT_DOUBT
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
        let baseline = args.baseline.or_else(|| variable(BASELINE).map(PathBuf::from));
        let strict = parse_switch(&variable(STRICT).unwrap_or_default());
        Ok(Self {
            strict: args.strict || strict.map_err(|why| anyhow!("{STRICT}: {why}"))?,
            max_bytes_per_call: args.max_bytes_per_call,
            allowed: args.allow.iter().map(|api| base_name(api.trim()).to_owned()).collect(),
            baseline: baseline.map(|path| input::load(&path)).transpose()?,
        })
    }

    pub fn judge<'a>(&self, report: &'a Document) -> Ruling<'a> {
        let items = self.items(report);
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
        ];
        let counts = nouns.into_iter().filter(|&(rule, _)| failures(rule) > 0);
        let mut reasons: Vec<_> =
            counts.map(|(rule, noun)| numbers::count(failures(rule), noun)).collect();
        if failures(Rule::Outside) > 0 {
            reasons.push("growth outside GPU calls".to_owned());
        }
        let gap = if overview::total_calls(report) == 0 {
            Some("no GPU call was measured")
        } else {
            overview::has_gap(report).then_some("part of the run was not measured")
        };
        let (code, style, answer) = if !reasons.is_empty() {
            (GROWTH, Style::Bad, format!("FAILED, {}", reasons.join(", ")))
        } else if let Some(gap) = gap {
            (TROUBLE, Style::Doubtful, format!("cannot pass: {gap}"))
        } else if report.growing_outside().next().is_some() {
            let answer = "passed, but --strict would fail on growth outside GPU calls";
            (0, Style::Doubtful, answer.to_owned())
        } else {
            (0, Style::Good, "passed".to_owned())
        };
        let unused = self.allowed.iter().filter(|api| !report.apis.iter().any(|a| a.name == **api));
        let notes = unused.map(|api| format!("{api} is allowed, but was never called")).collect();
        Ruling { report, code, style, answer, gap, items, notes, warnings: text::warnings(report) }
    }

    fn items<'a>(&self, report: &'a Document) -> Vec<Item<'a>> {
        let comparison = self.baseline.as_ref().map(|baseline| compare(baseline, report));
        let rows = comparison.iter().flat_map(|comparison| &comparison.rows);
        let known: Vec<_> =
            rows.filter(|row| !row.is_regression()).filter_map(|row| row.new.growth()).collect();
        let growing = report.growing().map(|finding| {
            let excuse = self.excuse(finding, report, &known);
            let standing = excuse.map_or(Standing::Fails, Standing::Excused);
            Item::of(report, finding, Rule::Growing, standing)
        });
        let mut items: Vec<Item> = growing.collect();
        items.sort_by_key(|item| item.standing != Standing::Fails);

        let is_strict = |finding: &Finding| self.strict && !self.allowed.contains(&finding.key.api);
        let fails_if = |fails| if fails { Standing::Fails } else { Standing::Listed };
        items.extend(overview::with_verdict(report, Verdict::Inconclusive).map(|finding| {
            let fails = is_strict(finding) && is_large_doubt(finding, report);
            Item::of(report, finding, Rule::Inconclusive, fails_if(fails))
        }));

        let outside = report.warnings.iter().find(|it| it.code == Warning::OUTSIDE_GROWTH);
        let outside = outside.filter(|_| self.strict);
        let entries = report.growing_outside();
        items.extend(entries.map(|it| Item::outside(report, it, fails_if(outside.is_some()))));
        if let (Some(warning), None) = (outside, report.growing_outside().next()) {
            items.push(Item::unplaced(warning.message.clone(), Standing::Fails));
        }

        let lost = report.findings.iter().filter(|it| is_strict(it) && has_lost_objects(it));
        items.extend(lost.map(|finding| Item::of(report, finding, Rule::Lost, Standing::Fails)));
        items
    }

    /// Why this growth does not fail the check, if it doesn't.
    fn excuse(
        &self,
        finding: &Finding,
        report: &Report,
        in_baseline: &[&Finding],
    ) -> Option<&'static str> {
        let keys = finding.caused_by.iter().chain([&finding.key]);
        let is_small = self.max_bytes_per_call.is_some_and(|limit| finding.per_call <= limit);
        // Allowing a pool's API allows the tensors that it grew for.
        let is_its_pool = |pool: &&Finding| {
            finding.key.library == TENSORS
                && pool.caused_by.as_ref() == Some(&finding.key)
                && pool.key.resource == Resource::Device
        };
        let pool = report.growing().find(is_its_pool).map(|pool| &pool.key);
        let is_known = |key: &FindingKey| in_baseline.iter().any(|known| known.key == *key);
        let has_tensors = |old: &Report| old.apis.iter().any(|api| api.library == TENSORS);
        if keys.chain(pool).any(|key| self.allowed.contains(&key.api)) {
            Some("allowed")
        } else if is_small && finding.key.resource.is_bytes() {
            Some("within limit")
        } else {
            // A baseline from an earlier release has the pool alone.
            let pool = pool.filter(|_| !self.baseline.as_ref().is_some_and(has_tensors));
            pool.into_iter().chain([&finding.key]).any(is_known).then_some("in baseline")
        }
    }
}
