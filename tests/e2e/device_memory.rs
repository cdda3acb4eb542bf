//! Device, pinned and managed memory, in bytes.

use crate::harness::{FindingChecks, ReportChecks};
use crate::subjects::{cuda_report, driver_report};
use gputrack_report::Owner;
use gputrack_report::Resource::{Device, Managed, Pinned};

#[test]
fn each_kind_that_is_forgotten() {
    for (cycle, api, resource, bytes) in [
        ("forget_device", "cudaMalloc", Device, 1000.0),
        ("forget_managed", "cudaMallocManaged", Managed, 2000.0),
        ("forget_pinned", "cudaMallocHost", Pinned, 3000.0),
        ("forget_pooled", "cudaMallocAsync", Device, 4000.0),
    ] {
        let report = cuda_report(&format!("{cycle}:200"));
        report.finding(api, resource).assert_grows(bytes, 1.0);
        // The driver's bookkeeping and mappings grow with it.
        for finding in report.growing() {
            finding.assert_owner(Owner::Application);
        }
    }
}

#[test]
fn a_reset_frees_all_but_pooled_memory() {
    let report = cuda_report("allocate_and_reset:200");
    report.finding("cudaMallocAsync", Device).assert_grows(4000.0, 1.0);
    assert!(report.growing().all(|row| row.key.api == "cudaMallocAsync"), "{}", report.listing());
}

#[test]
fn growth_that_destroying_the_context_frees() {
    let report = driver_report("forget_context:1 forget_memory:200 destroy_context:1");
    let finding = report.finding("cuMemAlloc", Device).assert_grows(1000.0, 1.0);
    assert_eq!(finding.freed_by.as_deref(), Some("cuCtxDestroy"));
}

#[test]
fn virtual_memory_lives_until_it_is_released_and_unmapped() {
    driver_report("forget_context:1 use_mapping:200").assert_clean();

    let report = driver_report("forget_context:1 forget_mapping:200");
    let finding = report.finding("cuMemCreate", Device);
    finding.assert_grows(f64::from(2 << 20), 1.0).assert_owner(Owner::Application);
}
