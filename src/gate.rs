//! The CI gate behind `check` and `run --check`.

use crate::compare::compare;
use crate::exit_code::{GROWTH, TROUBLE};
use crate::input;
use anyhow::{Result, anyhow};
use gputrack_core::api::base_name;
use gputrack_core::internal::{Document, TENSORS, text};
use gputrack_core::options::parse_switch;
use gputrack_core::report::{
    Finding, FindingKey, Reachability, Report, Resource, Verdict, Warning,
};
use gputrack_core::text::{Page, Style, numbers, overview, phrases};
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

    /// The exit code, and the reasons for it.
    pub fn judge(&self, report: &Document, colour: bool) -> (u8, String) {
        let comparison = self.baseline.as_ref().map(|baseline| compare(baseline, report));
        let rows = comparison.iter().flat_map(|comparison| &comparison.rows);
        let known: Vec<_> =
            rows.filter(|row| !row.is_regression()).filter_map(|row| row.new.growth()).collect();
        let mut verdicts: Vec<_> =
            report.growing().map(|f| (self.excuse(f, report, &known), f)).collect();
        verdicts.sort_by_key(|(excuse, _)| excuse.is_some());
        let failures = verdicts.iter().filter(|(excuse, _)| excuse.is_none()).count();

        let strictly = |is_it: fn(&Finding, &Report) -> bool| {
            let is_failure = |f: &&Finding| {
                self.strict && is_it(f, report) && !self.allowed.contains(&f.key.api)
            };
            report.findings.iter().filter(is_failure).collect::<Vec<_>>()
        };
        let (doubts, lost) =
            (strictly(is_large_doubt), strictly(|finding, _| has_lost_objects(finding)));
        let counts = [
            (failures, "growing finding"),
            (doubts.len(), "large inconclusive finding"),
            (lost.len(), "lost-object finding"),
        ];
        let mut reasons: Vec<String> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| numbers::count(*count, noun))
            .collect();
        if self.strict
            && report.warnings.iter().any(|warning| warning.code == Warning::OUTSIDE_GROWTH)
        {
            reasons.push("growth outside GPU calls".to_owned());
        }

        let (code, style, answer) = if !reasons.is_empty() {
            (GROWTH, Style::Bad, format!("FAILED, {}", reasons.join(", ")))
        } else if overview::total_calls(report) == 0 {
            (TROUBLE, Style::Doubtful, "cannot pass: no GPU call was measured".to_owned())
        } else if overview::has_gap(report) {
            (TROUBLE, Style::Doubtful, "cannot pass: part of the run was not measured".to_owned())
        } else if report.growing_outside().next().is_some() {
            (
                0,
                Style::Doubtful,
                "passed, but --strict would fail on growth outside GPU calls".to_owned(),
            )
        } else {
            (0, Style::Good, "passed".to_owned())
        };
        let mut page = Page::new(colour);
        page.put(Style::Plain, &format!("gputrack check: {}: ", overview::watched(report)));
        page.line(style, &answer);
        page.gap();
        for (excuse, finding) in verdicts {
            page.finding_among(
                excuse.map_or((Style::Bad, "GROWING"), |why| (Style::Plain, why)),
                finding,
                &report.findings,
            );
            if excuse.is_none() {
                phrases::explanation(report, finding)
                    .iter()
                    .chain(&text::timing_of(report, finding))
                    .for_each(|s| page.under(Style::Plain, s));
            }
        }
        for finding in overview::with_verdict(report, Verdict::Inconclusive) {
            let label = if doubts.contains(&finding) {
                (Style::Bad, "INCONCLUSIVE")
            } else {
                (Style::Doubtful, "inconclusive")
            };
            page.finding(label, finding);
            finding.remedy().inspect(|remedy| page.under(Style::Plain, remedy));
        }
        for entry in report.growing_outside() {
            text::outside_row(&mut page, report, entry);
        }
        for finding in lost {
            page.finding((Style::Bad, "LOST"), finding);
        }
        for api in self.allowed.iter().filter(|api| !report.apis.iter().any(|a| a.name == **api)) {
            page.label(Style::Plain, "note")
                .line(Style::Plain, &format!("{api} is allowed, but was never called"));
        }
        page.warnings(&text::warnings(report));
        (code, page.finish())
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
