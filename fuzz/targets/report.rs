//! Any bytes as one report, or as two with a NUL between: an error, or every view of them.

#![no_main]

use gputrack_cli::compare::compare;
use gputrack_cli::input::{Merger, parse};
use gputrack_cli::views::{diff, html, markdown, vendor};
use gputrack_report::text;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reports: Vec<_> = bytes.splitn(2, |&byte| byte == 0).flat_map(parse).collect();
    let Some((old, new)) = reports.first().zip(reports.last()) else { return };
    let comparison = compare(old, new);
    diff::text(&comparison, true);
    diff::markdown(&comparison);
    diff::json(&comparison);
    html::diff(&comparison);
    vendor::report(new, Some(&comparison), &Default::default(), &[]);

    let mut merger = Merger::default();
    reports.into_iter().for_each(|report| merger.add(report));
    let merged = merger.finish().unwrap();
    text::summary(&merged, None, true);
    text::full(&merged, false);
    markdown::report(&merged);
    html::report(&merged);
});
