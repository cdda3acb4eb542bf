//! Small reports with chosen figures, for the rules of the commands that read them.

use gputrack_report::{
    Api, Finding, FindingKey, Process, Report, Resource, SCHEMA, Verdict, Warning,
};

/// A run that called each API so often, and kept so many bytes on every call of it.
pub fn report(apis: &[(&str, u64, f64)]) -> Report {
    let api =
        |&(name, calls, _): &(&str, u64, f64)| Api { name: name.into(), calls, ..Api::default() };
    let growing = apis.iter().filter(|(.., per_call)| *per_call > 0.0);
    Report {
        schema: SCHEMA,
        gputrack: "0.1.0".into(),
        processes: vec![Process { command: vec!["./app".into()], pid: 1, ..Process::default() }],

        apis: apis.iter().map(api).collect(),
        findings: growing.map(|&(api, calls, per_call)| growth(api, calls, per_call)).collect(),
        ..Report::default()
    }
}

fn growth(api: &str, calls: u64, per_call: f64) -> Finding {
    let key = FindingKey { api: api.into(), ..FindingKey::default() };
    Finding {
        key,
        verdict: Verdict::Growing,
        per_call,
        blocks_per_call: 1.0,
        calls,
        ..Finding::default()
    }
}

pub fn with_gap(mut report: Report) -> Report {
    report.warnings.push(Warning::new(Warning::HOST_NOT_MEASURED, "the hooks were not reached"));
    report
}

/// An event forgotten by `enqueue`, which pins memory under `create`.
pub fn forgotten_handle() -> Report {
    let mut report = report(&[("enqueue", 100, 1.0), ("create", 100, 3000.0)]);
    report.findings[0].key.resource = Resource::Handle;
    report.findings[0].key.handle_type = Some("event".into());
    report.findings[1].caused_by = Some(report.findings[0].key.clone());
    report
}
