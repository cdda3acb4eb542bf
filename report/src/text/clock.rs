//! Growth by the wall clock, in words.

use super::phrases::quantity;
use crate::model::{Finding, Report, Resource};
use crate::numbers::duration;

/// With a forecast for the finding, or for what it pins.
pub fn timing(report: &Report, finding: &Finding) -> Option<String> {
    let timing = Some(finding.timing).filter(|timing| timing.per_hour > 0.0)?;
    let (since, took) = (duration(timing.since?), duration(timing.last_rose? - timing.since?));
    let pinned = report.growing().filter(|other| other.caused_by.as_ref() == Some(&finding.key));
    // A driver's small records say nothing of when the memory that they describe is full.
    let large = pinned.chain([finding]).filter(|other| other.total() >= finding.total_bytes / 4);
    let full = large.filter_map(|other| Some((other.key.resource, other.full_in?)));
    let forecast =
        full.min_by(|one, other| one.1.total_cmp(&other.1)).map(|(resource, seconds)| {
            let memory = if resource == Resource::Device { "the device" } else { "memory" };
            format!(" At this rate {memory} is full in {}.", duration(seconds))
        });
    let (rate, forecast) =
        (quantity(&finding.key, timing.per_hour as u64), forecast.unwrap_or_default());
    Some(format!("Rose for {took}, starting {since} into the run, by {rate} per hour.{forecast}"))
}
