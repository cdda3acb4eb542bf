//! What the summary picks from a report as crowded as a framework's, and how it says it.

use crate::harness::Lab;
use crate::made_up::{forgotten_handle, report};
use crate::tool::{assert_has, assert_lacks, has};
use gputrack_report::{Breakdown, Finding, FindingKey, Library, Memory, Parts, Report, Resource};
use std::time::{Duration, SystemTime};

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
        format!("libraries NCCL 2.28.9 ({folder}), CUDA runtime 13.0.96, CUDA driver 580.178.04");
    let summary = summary(&report);
    assert!(has(&(summary.clone() + "end"), &(footer + " end")), "{summary}");
}

#[test]
fn memory_in_use_comes_before_mappings() {
    let mut report = forgotten_handle();
    report.findings[1].one_time = 20 << 20;
    let mut mapped = Finding { per_call: 4_793_490.0, one_time: 0, ..report.findings[1].clone() };
    mapped.key.resource = Resource::Mapped;
    report.findings.insert(1, mapped);
    report.findings.push(kept("init", Resource::Mapped, 200 << 20));
    let summary = summary(&report);
    assert_has(&summary, "The same leak accounts for 293.0 KiB of host memory.");
    assert_has(
        &summary,
        "one-time 20.0 MiB in create beside its leak and 200.0 MiB of mapped memory in init",
    );
}

#[test]
fn the_users_line_is_shown_with_its_text_unless_its_file_has_changed_since() {
    let lab = Lab::new();
    let text = "for (int i = 0; i < 50; i++) cudaEventCreate(&event); /* \x1b[2J */";
    lab.write(
        "app.c",
        format!("#include <cuda_runtime.h>\nint main(void) {{ cudaEvent_t event;\n{text}\n}}"),
    );
    lab.program(
        lab.path("app.c").to_str().unwrap(),
        &format!("-L{} -lcudart", gputrack_stubs::CUDA_LOSING_1200),
    );
    let shown = format!("app.c:3: {}", text.replace('\x1b', "\\u{1b}"));
    lab.gputrack("run -o out ./app").says(&shown);
    lab.gputrack("report out").prints(&shown);

    lab.gputrack("bundle out -o leak.tar.gz").succeeded();
    let bundle = lab.run("tar").args("xzOf leak.tar.gz").native().succeeded();
    assert_lacks(&bundle.prints("cudaEventCreate").stdout, "i++");

    let file = std::fs::File::open(lab.path("app.c")).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    assert_lacks(&lab.gputrack("report out").prints("(app.c:3)").stdout, "i++");
}

#[test]
fn what_was_made_in_standby_is_not_said_to_be_kept_once() {
    let mut report = report(&[("plan", 100, 1_048_576.0)]);
    let parts = Parts { rose: 300 << 20, findings: 300 << 20, ..Parts::default() };
    let host = Memory { parts, ..Memory::default() };
    report.breakdown = Some(Breakdown { host, ..Breakdown::default() });
    assert_has(&summary(&report), "200.0 MiB kept once, 100.0 MiB of growth");
    report.processes[0].standby = Some(Default::default());
    assert_has(&summary(&report), "200.0 MiB kept once or made in standby, 100.0 MiB of growth");
}

#[test]
fn a_comparison_keeps_both_units_where_they_differ() {
    let lab = Lab::new();
    lab.save("old", &report(&[("plan", 100, 1200.0)]));
    lab.save("new", &report(&[("plan", 100, 2_916_768.0)]));
    lab.gputrack("diff old new").exits(1).prints("1,200 B per call -> 2.8 MiB per call");
    assert_eq!(lab.load("new").findings[0].per_call, 2_916_768.0);
}
