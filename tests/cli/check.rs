//! `gputrack check`.

use crate::harness::Lab;
use crate::made_up::{forgotten_handle, report, with_gap};
use crate::tool::assert_lacks;
use gputrack_report::{Finding, Reachability, Report, Resource, Verdict, Warning};

#[test]
fn growth_fails_unless_an_option_excuses_it() {
    let lab = Lab::new();
    lab.save("now", &report(&[("plan", 200, 600.0)]));
    lab.save("slower", &report(&[("plan", 200, 300.0)]));
    lab.gputrack("check now").exits(1).prints("GROWING plan +600 B per call");
    lab.gputrack("check now --max-bytes-per-call 599").exits(1);
    lab.gputrack("check now --max-bytes-per-call 600").exits(0).prints("within limit plan");
    lab.gputrack("check now --allow other,plan_v2")
        .exits(0)
        .prints("other is allowed, but was never");
    lab.gputrack("check now --baseline now").exits(0).prints("in baseline plan");
    lab.gputrack("check now --baseline slower").exits(1);
    lab.command("check now").env("GPUTRACK_ALLOW", "plan").native().exits(0);
    lab.gputrack("check now --max-bytes-per-call NaN").exits(2);
}

#[test]
fn a_handle_is_no_number_of_bytes_and_is_allowed_with_what_it_pins() {
    let lab = Lab::new();
    lab.save("now", &forgotten_handle());
    lab.gputrack("check now --max-bytes-per-call 9999").exits(1);
    lab.gputrack("check now --allow enqueue").exits(0);
}

#[test]
fn inconclusive_findings_are_listed_and_pass() {
    let lab = Lab::new();
    let mut short = report(&[("plan", 3, 600.0)]);
    short.findings[0].verdict = Verdict::Inconclusive;
    lab.save("now", &short);
    lab.gputrack("check now").exits(0).prints("inconclusive plan");
}

#[test]
fn strict_also_fails_on_large_doubts_lost_objects_and_outside_growth() {
    let lab = Lab::new();
    let with = |change: &dyn Fn(&mut Finding)| {
        let mut report = report(&[("plan", 3, 600.0)]);
        change(&mut report.findings[0]);
        report
    };
    let doubt = |bytes| with(&|f| (f.verdict, f.one_time) = (Verdict::Inconclusive, bytes));
    let objects = |reachability| {
        with(&|f| {
            (f.verdict, f.key.resource, f.reachability) =
                (Verdict::OneTime, Resource::Device, reachability)
        })
    };
    let outside =
        Report { warnings: vec![Warning::new(Warning::OUTSIDE_GROWTH, "heap")], ..objects(None) };
    for (report, failure) in [
        (doubt((1 << 20) - 1), None),
        (doubt(1 << 20), Some("INCONCLUSIVE plan")),
        (objects(None), None),
        (objects(Some(Reachability::Lost)), Some("LOST plan")),
        (outside, Some("FAILED, growth outside GPU calls")),
    ] {
        lab.save("now", &report);
        lab.gputrack("check now").exits(0);
        lab.gputrack("check now --strict")
            .exits(failure.is_some().into())
            .prints(failure.unwrap_or("passed"));
        lab.gputrack("check now --strict --baseline now").exits(0);
    }
    lab.command("check now").env("GPUTRACK_STRICT", "1").native().exits(1);
    lab.command("check now").env("GPUTRACK_STRICT", "very").native().exits(2);
}

#[test]
fn what_costs_most_comes_first_with_its_total() {
    let lab = Lab::new();
    let mut both = forgotten_handle();
    both.findings.insert(0, report(&[("fast_but_brief", 10, 9000.0)]).findings.remove(0));
    lab.save("now", &both);
    lab.gputrack("check now")
        .exits(1)
        .prints("enqueue +1 event per call; 100 in all The same leak accounts for 293.0 KiB");
    let json: serde_json::Value =
        serde_json::from_str(&lab.gputrack("report now --format json").stdout).unwrap();
    let ranked = json["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|f| (f["api"].as_str().unwrap(), f["total_bytes"].as_u64().unwrap()));
    assert_eq!(
        ranked.collect::<Vec<_>>(),
        [("enqueue", 300_000), ("create", 300_000), ("fast_but_brief", 90_000)]
    );
}

#[test]
fn what_was_not_measured_cannot_pass() {
    let lab = Lab::new();
    lab.save("no-calls", &report(&[]));
    lab.save("gap", &with_gap(report(&[("plan", 200, 0.0)])));
    lab.gputrack("check no-calls").exits(2);
    lab.gputrack("check gap").exits(2).prints("host-not-measured");
    lab.gputrack("report gap").exits(0).prints(": not fully measured");
    lab.gputrack("suppress gap --format lsan").exits(2);
}

#[test]
fn a_baseline_excuses_no_larger_doubt() {
    let lab = Lab::new();
    for (name, bytes) in [("before", 2 << 20), ("now", 4 << 20)] {
        let mut short = report(&[("plan", 3, 600.0)]);
        (short.findings[0].verdict, short.findings[0].one_time) = (Verdict::Inconclusive, bytes);
        lab.save(name, &short);
    }
    lab.gputrack("check now --strict --baseline before").exits(1);
    lab.gputrack("check before --strict --baseline now").exits(0).prints("in baseline plan");
}

#[test]
fn a_run_that_repeats_nothing_does_not_read_as_passed() {
    let lab = Lab::new();
    lab.save("once", &report(&[("plan", 1, 0.0)]));
    for format in ["text", "json", "junit", "github"] {
        let outcome = lab.gputrack(&format!("check once --format {format}"));
        assert_lacks(&outcome.exits(0).prints("growth is untested").stdout, "passed");
    }
}
