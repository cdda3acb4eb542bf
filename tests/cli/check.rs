//! `gputrack check`.

use crate::harness::Lab;
use crate::made_up::{forgotten_handle, report, with_gap};
use gputrack_core::report::Verdict;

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
fn what_was_not_measured_cannot_pass() {
    let lab = Lab::new();
    lab.save("no-calls", &report(&[]));
    lab.save("gap", &with_gap(report(&[("plan", 200, 0.0)])));
    lab.gputrack("check no-calls").exits(2);
    lab.gputrack("check gap").exits(2).prints("host-not-measured");
    lab.gputrack("report gap").exits(0).prints(": not fully measured");
    lab.gputrack("suppress gap --format lsan").exits(2);
}
