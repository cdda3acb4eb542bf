//! Growth by the wall clock, in words.

use super::numbers::{decimal, fractional_size};
use super::overview;
use super::phrases::quantity;
use crate::model::document::{Document, Outside, Timing};
use crate::model::{Finding, Resource};

/// `0.4 s`, `26 s`, `14 min`, `3.5 h`, `12 days`.
pub fn duration(seconds: f64) -> String {
    let units = [(86_400.0 * 365.0, "years"), (86_400.0, "days"), (3600.0, "h"), (60.0, "min")];
    let (length, unit) =
        units.into_iter().find(|unit| seconds >= 2.0 * unit.0).unwrap_or((1.0, "s"));
    let number = seconds / length;
    format!("{} {unit}", decimal(if number >= 10.0 { number.round() } else { number }))
}

/// `./server (pid 4711, still running), last 10 min`.
pub fn watched(report: &Document) -> String {
    let period = report.last.map(|seconds| format!(", last {}", duration(seconds)));
    overview::watched(report) + &period.unwrap_or_default()
}

/// `rate` is the amount per hour, and `full` the first memory to be full, with the seconds until then.
fn sentence(timing: &Timing, rate: &str, full: Option<(Resource, f64)>) -> Option<String> {
    let (since, took) = (duration(timing.since?), duration(timing.last_rose? - timing.since?));
    let forecast = full.map(|(resource, seconds)| {
        let memory = if resource == Resource::Device { "the device" } else { "memory" };
        format!(" At this rate {memory} is full in {}.", duration(seconds))
    });
    (timing.per_hour > 0.0).then(|| {
        format!(
            "Rose for {took}, starting {since} into the run, by {rate} per hour.{}",
            forecast.unwrap_or_default()
        )
    })
}

/// With a forecast for the finding, or for what it pins.
pub fn timing_of(report: &Document, finding: &Finding) -> Option<String> {
    let is_its = |other: &&Finding| {
        other.key == finding.key || other.caused_by.as_ref() == Some(&finding.key)
    };
    // A driver's small records say nothing of when the memory that they describe is full.
    let is_large = |other: &&Finding| other.total() >= finding.total_bytes(&report.findings) / 4;
    let full = report.growing().filter(is_its).filter(is_large).filter_map(|other| {
        let (resource, timing) = (other.key.resource, report.timings.get(&other.key)?);
        Some((resource, report.full_in(resource, other.process, timing)?))
    });
    let timing = report.timings.get(&finding.key)?;
    let rate = quantity(&finding.key, timing.per_hour as u64);
    sentence(timing, &rate, full.min_by(|one, other| one.1.total_cmp(&other.1)))
}

pub fn timing_of_outside(report: &Document, entry: &Outside) -> Option<String> {
    let full = report.full_in(Resource::Host, entry.process, &entry.timing);
    let rate = fractional_size(entry.timing.per_hour);
    sentence(&entry.timing, &rate, full.map(|seconds| (Resource::Host, seconds)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_duration_has_the_unit_that_suits_it() {
        let shown = [0.0042, 26.4, 119.0, 840.0, 12_600.0, 1e6].map(super::duration);
        assert_eq!(shown, ["0.0042 s", "26 s", "119 s", "14 min", "3.5 h", "12 days"]);
    }
}
