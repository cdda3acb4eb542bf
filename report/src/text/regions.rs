//! The regions that something grew in, in words.

use super::numbers::{fractional_size, grouped, with_noun};
use super::page::{Page, Style};
use super::phrases::fractional_quantity;
use crate::model::Finding;
use crate::model::document::{Document, Outside};
use crate::model::region::Region;

fn line(region: &Region, amount: &str) -> String {
    let (name, times) = (&region.name, with_noun(&grouped(region.count), "time"));
    format!("{amount} per \"{name}\", which ran {times}")
}

/// `1 buffer and 1.0 MiB per "/explain", which ran 40 times`. The bytes are those of `total_bytes`.
pub fn region_lines(report: &Document, finding: &Finding) -> Vec<String> {
    let of_region = |region: &Region| {
        let is_same = |other: &&Region| other.name == region.name;
        let parts = finding.with_pinned(&report.findings);
        let bytes = parts.filter_map(|part| report.regions_of(part).iter().find(is_same));
        let bytes: f64 = bytes.map(|part| part.per_region).sum();
        let own = fractional_quantity(&finding.key, region.per_region);
        match finding.key.resource.is_bytes() {
            false if bytes > 0.0 => line(region, &format!("{own} and {}", fractional_size(bytes))),
            _ => line(region, &own),
        }
    };
    report.regions_of(finding).iter().map(of_region).collect()
}

pub fn region_lines_outside(entry: &Outside) -> Vec<String> {
    let about = if entry.estimated { "about " } else { "" };
    let amount = |region: &Region| format!("{about}{}", fractional_size(region.per_region));
    entry.regions.iter().map(|region| line(region, &amount(region))).collect()
}

pub(super) fn put(page: &mut Page, lines: &[String], most: usize) {
    lines.iter().take(most).for_each(|line| page.under(Style::Strong, line));
}
