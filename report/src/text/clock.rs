//! Growth by the wall clock, in words.

use super::phrases::fractional_quantity;
use crate::model::{Finding, Report, Resource};
use crate::numbers::duration;

/// In seconds. A shorter rise says nothing of a pace.
const SHORTEST_RISE: f64 = 1.0;
/// Each unit, with the shortest rise that is given in it.
const UNITS: [(f64, f64, &str); 3] =
    [(600.0, 3600.0, "hour"), (10.0, 60.0, "minute"), (SHORTEST_RISE, 1.0, "second")];
/// A forecast reaches at most so many times as far as the rise lasted, and at most a year.
const REACH: f64 = 10_000.0;
const YEAR: f64 = 365.0 * 86_400.0;

/// When it grew, and if that was for long enough, how fast and when it will have filled its memory.
pub fn timing(report: &Report, finding: &Finding) -> Option<String> {
    let timing = Some(finding.timing).filter(|timing| timing.per_hour > 0.0)?;
    let (since, took) = (duration(timing.since?), timing.last_rose? - timing.since?);
    let Some((_, seconds, unit)) = UNITS.into_iter().find(|unit| took >= unit.0) else {
        return Some(format!("It all came within a second, {since} into the run."));
    };
    let rate = fractional_quantity(&finding.key, timing.per_hour / 3600.0 * seconds);
    let (forecast, took) = (forecast(report, finding, took).unwrap_or_default(), duration(took));
    Some(format!("It grew for {took}, from {since} into the run, by {rate} per {unit}.{forecast}"))
}

/// For the finding, or for the memory that it keeps.
fn forecast(report: &Report, finding: &Finding, took: f64) -> Option<String> {
    let kept = report.growing().filter(|other| other.caused_by.as_ref() == Some(&finding.key));
    // A driver's small records say nothing of when the memory that they describe is full.
    let large = kept.chain([finding]).filter(|other| other.total() >= finding.total_bytes / 4);
    let full = large.filter_map(|other| Some((other.key.resource, other.full_in?)));
    let (resource, seconds) = full.min_by(|one, other| one.1.total_cmp(&other.1))?;
    let memory = if resource == Resource::Device { "the device" } else { "host memory" };
    let is_of_use =
        (1.0..=YEAR.min(REACH * took)).contains(&seconds) && report.fatal_failures().count() == 0;
    is_of_use.then(|| format!(" At this rate {memory} is full in {}.", duration(seconds)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Timing;

    fn said(took: f64, full_in: f64) -> String {
        let per_hour = 3600.0 * 1000.0;
        let timing =
            Timing { since: Some(2.0), per_hour, last_rose: Some(2.0 + took), still_rising: true };
        let finding = Finding { timing, full_in: Some(full_in), ..Finding::default() };
        super::timing(&Report::default(), &finding).unwrap()
    }

    #[test]
    fn a_pace_has_a_unit_that_the_rise_bears_out() {
        assert_eq!(said(0.05, 40.0), "It all came within a second, 2 s into the run.");
        assert!(said(3.0, 40.0).contains("for 3 s, from 2 s into the run, by 1,000 B per second."));
        assert!(said(30.0, 40.0).contains("by 60,000 B per minute."));
        assert!(said(900.0, 40.0).contains("by 3.4 MiB per hour."));
    }

    #[test]
    fn a_forecast_is_neither_of_the_present_nor_of_the_far_future() {
        assert!(said(30.0, 7200.0).ends_with("At this rate host memory is full in 2 h."));
        for (took, full_in) in [(30.0, 0.0), (30.0, 1e6), (1e6, 48.0 * YEAR)] {
            assert!(!said(took, full_in).contains("full"), "{took} {full_in}");
        }
    }
}
