//! The regions that something grew in, in words.

use super::phrases::fractional_quantity;
use crate::model::{Finding, Region, Report};
use crate::numbers::{fractional_size, grouped, with_noun};

/// `1 buffer and 1.0 MiB per "/explain", which ran 40 times`. The bytes are those of `total_bytes`.
pub fn region_lines(report: &Report, finding: &Finding) -> Vec<String> {
    let line = |region: &Region| {
        let parts = finding.with_pinned(&report.findings).flat_map(|part| &part.regions);
        let bytes: f64 = parts.filter(|it| it.name == region.name).map(|it| it.per_region).sum();
        let own = fractional_quantity(&finding.key, region.per_region);
        let amount = match finding.key.resource.is_bytes() {
            false if bytes > 0.0 => format!("{own} and {}", fractional_size(bytes)),
            _ if finding.key.is_estimated() => format!("about {own}"),
            _ => own,
        };
        let (name, times) = (&region.name, with_noun(&grouped(region.count), "time"));
        format!("{amount} per \"{name}\", which ran {times}")
    };
    finding.regions.iter().map(line).collect()
}
