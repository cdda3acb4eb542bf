//! What the summary picks from a report as crowded as a framework's, and how it says it.

use crate::harness::Lab;
use crate::made_up::{forgotten_handle, report};
use crate::tool::assert_has;
use gputrack_report::{Finding, FindingKey, Library, Report, Resource};

fn summary(report: &Report) -> String {
    let lab = Lab::new();
    lab.save("report", report);
    lab.gputrack("report --summary report").succeeded().stdout
}

fn kept(api: &str, resource: Resource, one_time: u64) -> Finding {
    let key = FindingKey { api: api.into(), resource, ..FindingKey::default() };
    Finding { key, one_time, ..Finding::default() }
}

#[test]
fn the_footer_names_what_took_part_once() {
    let mut report = report(&[("ncclAllReduce", 100, 160.0), ("cudaFree", 100, 0.0)]);
    (report.apis[0].library, report.apis[1].library) = ("nccl".into(), "cudart".into());
    report.findings[0].key.library = "nccl".into();
    report.platform.driver = Some("580.178.04".into());
    let folder = "/opt/venv/lib/python3.12/site-packages/nvidia/nccl/lib";
    let library = |(name, version): (&str, Option<&str>)| Library {
        library: name.into(),
        path: format!("{folder}/lib{name}.so"),
        version: version.map(str::to_owned),
        build_id: None,
    };
    let loaded = [
        ("cudart", None),
        ("cudart", Some("13.0.96")),
        ("cudart", None),
        ("cublas", Some("13.1.0.3")),
        ("cuda", Some("580.178.04")),
        ("nccl", Some("2.28.9")),
        ("nvidia-ptxjit", Some("580.178.04")),
    ];
    report.libraries = loaded.map(library).into();
    let footer =
        format!("\n\nNCCL 2.28.9 ({folder}), CUDA runtime 13.0.96\nCUDA driver 580.178.04\n");
    assert!(summary(&report).ends_with(&footer), "{}", summary(&report));
}

#[test]
fn memory_in_use_comes_before_mappings() {
    let mut report = forgotten_handle();
    report.findings[1].one_time = 20 << 20;
    let mut mapped = Finding { per_call: 4_793_490.0, one_time: 0, ..report.findings[1].clone() };
    mapped.key.resource = Resource::Mapped;
    report.findings.insert(1, mapped);
    report.findings.push(kept("init", Resource::Mapped, 200 << 20));
    assert_has(
        &summary(&report),
        "pins +3,000 B per call (1 block) under create \
         pins +4.6 MiB of mapped memory per call (1 block) under create \
         one-time create 20.0 MiB, apart from its growth \
         one-time init 200.0 MiB of mapped memory",
    );
}

#[test]
fn a_comparison_keeps_both_units_where_they_differ() {
    let lab = Lab::new();
    lab.save("old", &report(&[("plan", 100, 1200.0)]));
    lab.save("new", &report(&[("plan", 100, 2_916_768.0)]));
    lab.gputrack("diff old new").exits(1).prints("1,200 B per call -> 2.8 MiB per call");
    assert_eq!(lab.load("new").findings[0].per_call, 2_916_768.0);
}
