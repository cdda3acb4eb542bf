//! The sentences that are stored in a report. They are made last, and nothing reads them back.

mod detail;
mod evidence;
mod remedy;

pub(super) use evidence::verbs;

use super::frames::outline;
use crate::model::Report;

/// Puts each typed reason in words, and adds the remedies that are missing.
pub fn describe(report: &mut Report) {
    let called = Vec::from_iter(report.apis.iter().map(|api| &*api.name));
    for finding in &mut report.findings {
        if let Some(observed) = finding.observed {
            finding.detail = detail::of(finding, &observed);
        }
        if let Some(blame) = &finding.blame {
            finding.evidence = Some(evidence::of(&finding.key, blame));
        }
        finding.remedy = finding.remedy.take().or_else(|| remedy::of(finding, &called));
    }
    let Some(breakdown) = &mut report.breakdown else { return };
    if let Some(stack) = &breakdown.outside_stack {
        breakdown.outside_place = Some(outline(stack));
    }
    for reservation in &mut breakdown.reservations {
        if let Some(stack) = &reservation.stack {
            reservation.place = outline(stack);
        }
    }
}
