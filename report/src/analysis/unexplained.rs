//! The warning that the process grew outside GPU calls.

use super::facts::Facts;
use super::groups::Group;
use crate::judge::steady_rise;
use crate::judge::thresholds::{
    ENOUGH_REPEATS, FEWEST_REPEATS, HEAP_DRIFT, MARGIN, RESIDENT_DRIFT,
};
use crate::model::{Breakdown, Finding, Kind, Resource, Totals, Verdict, Warning};
use crate::numbers::{grouped, size};

/// What malloc adds to a block at most, in the common case.
const BLOCK_OVERHEAD: f64 = 32.0;

/// It names the heap's findings too. `breakdown` is None for a ledger in which the heap was not sampled.
pub fn warning(
    facts: &Facts,
    totals: &[Totals],
    groups: &[Group],
    findings: &[Finding],
    breakdown: Option<&Breakdown>,
) -> Option<Warning> {
    let is_late = |it: &&Totals| (facts.calls / 4..facts.calls).contains(&it.calls);
    // By its last call a program has tidied up.
    let late = totals.iter().filter(is_late).filter(|_| facts.calls >= ENOUGH_REPEATS).collect();
    let run = Run { late, groups, findings, calls: facts.calls };
    let memory = [Resource::Host, Resource::Mapped, Resource::Pinned, Resource::Managed];
    let (heap, resident) = match breakdown {
        Some(breakdown) => (sampled(findings), in_breakdown(breakdown)),
        None => (
            sampled(findings).or(run.unexplained(
                |it| it.heap.unwrap_or(0),
                HEAP_DRIFT,
                &memory[..1],
            )),
            run.unexplained(|it| it.rss, RESIDENT_DRIFT, &memory),
        ),
    };
    let counted = |of, resource, noun| {
        let rise = run.unexplained(of, FEWEST_REPEATS as u64, &[resource])?;
        Some(format!("+{} {noun}", grouped(rise)))
    };
    let rises = [
        heap.map(|rise| format!("heap +{}", size(rise))),
        resident.map(|rise| format!("resident memory +{}", size(rise))),
        counted(|it| it.fds, Resource::Fd, "descriptors"),
        counted(|it| it.threads, Resource::Thread, "threads"),
    ];
    let rises = Vec::from_iter(rises.into_iter().flatten()).join(", ");
    let message = format!("the process grew, but not inside GPU calls: {rises}");
    (!rises.is_empty()).then(|| Warning::new(Warning::OUTSIDE_GROWTH, message))
}

fn sampled(findings: &[Finding]) -> Option<u64> {
    let heap =
        findings.iter().filter(|it| (it.key.kind, it.verdict) == (Kind::Heap, Verdict::Growing));
    heap.map(Finding::total).reduce(u64::saturating_add)
}

/// Start-up leaves some unexplained too, so only the run's second half counts.
fn in_breakdown(breakdown: &Breakdown) -> Option<u64> {
    let at = |sixteenth: u32| {
        let time = breakdown.duration * f64::from(sixteenth) / 16.0;
        let reading =
            breakdown.timeline.iter().take_while(|reading| reading.time <= time).last()?;
        Some((time, reading.host.unexplained))
    };
    steady_rise(&(8..=16).map(at).collect::<Option<Vec<_>>>()?)
        .filter(|&rise| rise > RESIDENT_DRIFT)
}

struct Run<'a> {
    /// The readings of its last three quarters.
    late: Vec<&'a Totals>,
    groups: &'a [Group],
    findings: &'a [Finding],
    calls: u64,
}

impl Run<'_> {
    /// A steady rise that is well beyond what the findings of these resources explain.
    fn unexplained(
        &self,
        of: fn(&Totals) -> u64,
        least: u64,
        resources: &[Resource],
    ) -> Option<u64> {
        let readings: Vec<_> = self.late.iter().map(|it| (it.calls as f64, of(it))).collect();
        let (rise, explained) = (steady_rise(&readings)? as f64, self.explained(resources)?);
        (rise >= least as f64 + MARGIN * explained).then_some((rise - explained) as u64)
    }

    fn explained(&self, resources: &[Resource]) -> Option<f64> {
        let (first, last) = (self.late.first()?.calls, self.late.last()?.calls);
        let share = last.saturating_sub(first) as f64 / self.calls as f64;
        let added = |finding: &Finding| {
            let overhead =
                if finding.key.resource == Resource::Host { BLOCK_OVERHEAD } else { 0.0 };
            let from = finding.calls.saturating_sub((finding.calls as f64 * share) as u64);
            let before = finding.curve.iter().take_while(|point| point.0 <= from).last();
            let highest = finding.curve.iter().map(|point| point.1).max().unwrap_or(0);
            let rise = highest.saturating_sub(before.map_or(0, |point| point.1));
            rise as f64 + overhead * finding.blocks_per_call * finding.calls as f64 * share
        };
        let findings = self.findings.iter().filter(|it| resources.contains(&it.key.resource));
        // A curve does not say when its API was called, which matters most for one called seldom.
        let groups = self.groups.iter().filter(|group| resources.contains(&group.key.resource));
        let sites = groups.flat_map(|group| &group.sites).map(|site| &site.record.counters);
        let seldom =
            sites.filter(|it| f64::from(it.new_peaks) < FEWEST_REPEATS && it.process_call >= first);
        Some(f64::max(findings.map(added).sum(), seldom.map(|it| it.peak as f64).sum()))
    }
}
